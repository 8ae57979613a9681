# shellcheck shell=sh
# Fills the current folder with a project that has every file that the docs name. $1 is the checkout.
set -eu
cp -r "$1/examples" .
rm -rf examples/shop/target examples/*.rs
cp -r examples/shop/Cargo.* examples/shop/src examples/shop/tests .
cp examples/c/calc.c src
cp examples/c/tests.txt .
printf 'calc: src/calc.c\n\tcc -o calc src/calc.c\n' >Makefile
echo '{"scripts": {"test": "true"}}' >package.json

mkdir -p build/test-results mutants.out/log
echo 'def tax(price): return price // 5' >shop.py
printf 'from shop import tax\ndef test_rounds(): assert tax(9) == 1\ndef test_zero(): assert tax(0) == 0\n' >tests/test_tax.py
printf '[pytest]\npythonpath = .\naddopts = -p no:randomly\n' >pytest.ini
pytest -q --cov=shop --cov-context=test --junitxml=build/test-results/a.xml
for copy in report.xml shard-2.xml; do cp build/test-results/a.xml $copy; done
printf '#!/bin/sh\npytest -q --junitxml=build/TEST-a.xml\n' >check.sh
chmod +x check.sh

rounds=tests/test_tax.py::test_rounds zero=tests/test_tax.py::test_zero
{
    echo run,test,outcome,duration
    for run in 1 2 3 4 5 6 7 8; do
        echo "$run,$rounds,$([ $run -gt 4 ] && echo pass || echo fail),0.$run"
        echo "$run,$zero,pass,$run"
        for other in 1 2 3 4 5 6 7 8; do echo "$run,old_$other,$([ $run -gt $other ] && echo pass || echo fail),$other"; done
    done
} >history.csv
printf 'run,path\n1,shop.py\n' >changes.csv
for store in .failfirst shard-1 shard-2; do failfirst record history.csv --store $store; done
for matrix in lines branches edges mutants kills faults; do printf '%s\ta b\n%s\tb c d\n' $rounds $zero >$matrix.txt; done
for costs in seconds costs; do failfirst rank | sed 's/$/\t2/' >$costs.txt; done
printf 'TN:test_rounds\nSF:shop.py\nDA:1,1\nend_of_record\n' >lcov.info
echo "<mutations><mutation detected='true' status='KILLED'><sourceFile>shop.py</sourceFile><lineNumber>1</lineNumber>
<killingTests>test_rounds</killingTests></mutation></mutations>" >mutations.xml
echo '{"outcomes": [{"scenario": {"Mutant": {"name": "m"}}, "summary": "CaughtMutant", "log_path": "m.log"}]}' >mutants.out/outcomes.json
echo 'test test_rounds ... FAILED' >mutants.out/log/m.log

sed '1s/$/,Result/; 2,$s/$/,pass/' examples/library.csv >plan.csv
failfirst rank --tests plan.csv --output plan.xlsx
failfirst rank --tests plan.csv --by slowest >my-order.txt
printf 'variable,value,term\ntime,5,short\ntime,20,medium\ntime,60,high\ntime,120,very-high\n' >ratings.csv

cp examples/models/triangle.puml machine.puml
echo 'on and off: lamp_on, lamp_off' >my-tests.txt
cat >machine.uml <<END
<uml:Model xmlns:xmi="http://www.omg.org/spec/XMI/20131001" xmlns:uml="http://www.eclipse.org/uml2/5.0.0/UML">
<packagedElement xmi:type="uml:StateMachine" xmi:id="m" name="Shop"><region xmi:type="uml:Region" xmi:id="r">
<subvertex xmi:type="uml:Pseudostate" xmi:id="start"/>
<subvertex xmi:type="uml:State" xmi:id="a" name="Cart"/><subvertex xmi:type="uml:State" xmi:id="b" name="Paid"/>
<transition xmi:id="t0" source="start" target="a"/><transition xmi:id="t1" name="add" source="a" target="a"/>
<transition xmi:id="t2" name="pay" source="a" target="b"/>
</region></packagedElement></uml:Model>
END
cp machine.uml shop.uml

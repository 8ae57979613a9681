//! Test plans in sheets: reading them as people keep them, writing them back, and recording results.

use std::io::Write;

use rust_xlsxwriter::{Format, Workbook};
use serde_json::Value;

use crate::support::Project;

const LIBRARY: &str = include_str!("../../examples/library.csv");
const CLEAN: &str = "#,Test case,Time,Failure rate,Prerequisite,Recently updated\n1,Café,90,2.5,,no\n2,\"Pay, then go\",5,60,1,no\n3,Back,1200,20,\"1, 2\",yes\n";

fn plan(project: &Project, arguments: &str) -> Value {
    project.json(&format!("rank --by fuzzy --tests {arguments}"))
}

fn refused(sheet: &str) -> String {
    Project::new().write("plan.csv", sheet).cli("rank --by fuzzy --tests plan.csv").exits(2).err
}

#[test]
fn a_sheet_as_people_save_it_gives_the_clean_plan() {
    let project = Project::new();
    let clean = plan(project.write("plan.csv", CLEAN), "plan.csv");
    assert_eq!((&clean["executions"], clean["seconds"].as_f64()), (&3.into(), Some(1295.0)));
    let german = "Test cases;;\r\n\r\nID;NAME;Duration (s);Fail %;Depends on;Changed\r\nTC-1;Café;90;2,5;-;FALSCH\r\n;;;;;\r\nPayment\r\nTC-2;Pay, then go;5,0;60;tc-1;\r\nTC-3;Back;1.200;20;Café and Pay, then go;x\r\nTotal;;1.295\r\n";
    let with_units = "Title\tEst. time\tFailure probability\tPrereqs\tUpdated\tSteps\nCafé\t1m 30s\t2.5%\t\tN\topen\n\t\t\t\t\tclose\n\"Pay,\nthen go\"\t00:00:05\t60 %\tcafé\tN\t\nBack\t20 Min.\t20%\t\"Café\nPay, then go\"\tY\t\n";
    let latin1: Vec<u8> = german.chars().map(|letter| u8::try_from(letter).unwrap()).collect();
    let utf16: Vec<u8> =
        format!("\u{feff}{with_units}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in
        [latin1, utf16, CLEAN.replace('\n', "\r").into(), format!("\u{feff}sep=,\n{CLEAN}").into()]
    {
        assert_eq!(
            plan(project.write("plan.txt", &saved), "plan.txt"),
            clean,
            "{}",
            String::from_utf8_lossy(&saved)
        );
    }
    project.write("failfirst.toml", "[sheet]\ntime-unit = 'minutes'\nrate-unit = 'fraction'\n[sheet.columns]\nname = 'Titel'\ntime = 'Dauer'\nrate = 'Quote'\n");
    project.write("plan.csv", "Nr.,Titel,Dauer,Quote,Requires,Recently changed\n1,Café,1.5,0.025,,0\n2,\"Pay, then go\",0:05,0.6,1,0\n3,Back,20,0.2,1 2,1\n");
    assert_eq!(plan(&project, "plan.csv"), clean);
}

#[test]
fn workbooks_keep_the_meaning_of_percents_and_times() {
    let project = Project::new();
    let clean = plan(project.write("plan.csv", CLEAN), "plan.csv");
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "Test cases").unwrap();
    let sheet = workbook.add_worksheet();
    sheet
        .write(0, 1, "Release 4")
        .unwrap()
        .write_row(2, 1, CLEAN.lines().next().unwrap().split(','))
        .unwrap();
    let rows = [
        ("Café", 90.0, 0.025, "", false),
        ("Pay, then go", 5.0, 0.6, "1", false),
        ("Back", 1200.0, 0.2, "1, 2", true),
    ];
    let mut ods = String::new();
    for ((name, seconds, rate, needs, updated), row) in rows.into_iter().zip(3..) {
        sheet
            .write(row, 1, row - 2)
            .unwrap()
            .write(row, 2, name)
            .unwrap()
            .write(row, 5, needs)
            .unwrap()
            .write(row, 6, updated)
            .unwrap();
        sheet
            .write_with_format(row, 3, seconds / 86_400.0, &Format::new().set_num_format("mm:ss"))
            .unwrap();
        sheet.write_with_format(row, 4, rate, &Format::new().set_num_format_index(9)).unwrap();
        ods += &format!(
            "<table:table-row><table:table-cell office:value-type='float' office:value='{}'/><table:table-cell><office:annotation><text:p>note</text:p></office:annotation><text:p>{}</text:p></table:table-cell>
            <table:table-cell office:value-type='time' office:time-value='PT{seconds}S'/><table:table-cell office:value-type='percentage' office:value='{rate}'><text:p>0%</text:p></table:table-cell>
            <table:table-cell><text:p>{needs}</text:p></table:table-cell><table:table-cell office:value-type='boolean' office:boolean-value='{updated}'/><table:table-cell table:number-columns-repeated='16000'/></table:table-row>",
            row - 2,
            name.replace(' ', "<text:s/>")
        )[..];
    }
    assert_eq!(
        plan(project.write("plan.xlsx", workbook.save_to_buffer().unwrap()), "plan.xlsx"),
        clean
    );

    let header = CLEAN
        .lines()
        .next()
        .unwrap()
        .replace(',', "</text:p></table:table-cell><table:table-cell><text:p>");
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file("content.xml", zip::write::SimpleFileOptions::default()).unwrap();
    write!(archive, "<table:table><table:table-row><table:table-cell><text:p>{header}</text:p></table:table-cell></table:table-row>{ods}<table:table-row table:number-rows-repeated='1048000'/></table:table>").unwrap();
    assert_eq!(
        plan(project.write("plan.ods", archive.finish().unwrap().into_inner()), "plan.ods"),
        clean
    );

    workbook
        .add_worksheet()
        .set_name("Old")
        .unwrap()
        .write_row_matrix(0, 0, [["Test", "Time", "Failure rate"], ["a", "1", "5%"]])
        .unwrap();
    project
        .write("plan.xlsx", workbook.save_to_buffer().unwrap())
        .cli("rank --tests plan.xlsx")
        .exits(2)
        .says("`Sheet2`, `Old`");
    assert_eq!(project.cli("rank --tests plan.xlsx --worksheet old").lines(), ["a"]);
}

#[test]
fn what_could_be_misread_is_refused_with_its_place_and_cause() {
    for (sheet, cause) in [
        ("Test,Failure rate\na,0\nb,0.2\nc,1\n", "line 3: `0.2` under `Failure rate` is ambiguous"),
        ("Test,Failure rate\na,20%\nb,0.2\n", "--rate-unit"),
        (
            "Test,Failure rate\r\n\r\na,120\r\n",
            "line 3: `120` under `Failure rate` is not a failure rate",
        ),
        ("Test,Time\na,1:30\n", "minutes and seconds, or hours and minutes"),
        ("Test,Time (days)\na,2\n", "--time-unit"),
        ("Test;Time\na;1,200\n", "decimals or thousands"),
        ("Test,Duration\na,soon\n", "is not a time"),
        ("Test,Time\na,1,5\n", "the row has 3 cells"),
        ("Test,Time\na,1\n,5\nb,1\n", "line 3: this row has no test name"),
        ("Test,Time\na,1\na,2\n", "line 3: `a` is also on line 2"),
        ("Test,Time\n\"a,1\nb,2\n", "line 2: a quote opens here"),
        ("Test,Duration,Duration\na,1,2\n", "two columns are headed"),
        ("Titel;Dauer\na;1\n", "[sheet.columns]"),
        (
            "#,Test,Prerequisite\n1,a,7\n",
            "line 2: `7` under `Prerequisite` names `7`, which is no test's",
        ),
        ("#,Test,Prerequisite\n1,a,\n2,b,2027-01-02\n", "may have made a date"),
        ("#,Test,Prerequisite\n1,a,\n2,b,\n3,c,\n4,d,\"(1, 2) / 3\"\n", "a choice between groups"),
        (
            "#,Test,Prerequisite\n1,a,2\n2,b,3\n3,c,2\n",
            "`b` (line 3) needs `c` (line 4), which needs `b` (line 3)",
        ),
    ] {
        assert!(refused(sheet).contains(cause), "{sheet}{}", refused(sheet));
    }
}

#[test]
fn prerequisites_bind_every_technique_and_subset() {
    let project = Project::new();
    project
        .write("plan.csv", LIBRARY)
        .write("lines.txt", "Return the book\t1 2\nBorrow a book\t1\n");
    for by in ["auto", "fuzzy", "fastest", "slowest", "random", "total --coverage lines.txt"] {
        let ranked = project
            .cli(&format!("rank --tests plan.csv --by {by}"))
            .says("10 executions of 9 tests, 290 s");
        let loans: Vec<char> = ranked
            .lines()
            .iter()
            .filter_map(|test| match &test[..3] {
                "Bor" => Some('b'),
                "Ret" | "Rep" => Some('u'),
                "Ren" => Some('r'),
                _ => None,
            })
            .collect();
        assert!(["brubu", "bubru"].contains(&&*String::from_iter(&loans)), "{by}: {loans:?}");
    }
    project
        .write("plan.csv", "Test,Needs\na,\nb,a\nc,\n")
        .write("lines.txt", "a\t1\nb\t1 2\nc\t1\n");
    assert_eq!(project.cli("minimize --tests plan.csv --coverage lines.txt").lines(), ["a", "b"]);
}

#[test]
fn auto_goes_by_stated_rates_until_the_history_knows_better() {
    let project = Project::new();
    project.write(
        "plan.csv",
        "Test,Time,Failure rate,Updated\nslow,100,50,\nrare,10,2,\nnew,10,10,yes\noften,10,20,\n",
    );
    assert_eq!(project.cli("rank --tests plan.csv").lines(), ["new", "often", "slow", "rare"]);
    project.suspect("rare", &["slow", "new", "often"]);
    assert_eq!(project.cli("rank --tests plan.csv").lines()[..3], ["new", "rare", "often"]);
}

#[test]
fn a_written_plan_has_every_column_and_can_be_ranked_again() {
    let project = Project::new();
    let first =
        plan(project.write("library.csv", LIBRARY.replace("Owner", "Priority")), "library.csv");
    for file in ["plan.xlsx", "plan.tsv", "plan.csv"] {
        assert_eq!(
            project
                .cli(&format!("rank --by fuzzy --tests library.csv --output {file}"))
                .exits(0)
                .out,
            ""
        );
        let again = plan(&project, file);
        assert_eq!(
            [&again["executions"], &again["seconds"], &again["tests"][0]],
            [&first["executions"], &first["seconds"], &first["tests"][0]]
        );
        project.cli(&format!("rank --by fuzzy --tests {file} --output again.csv")).exits(0);
        let header = "#,Test case,Time,Failure rate,Prerequisites,Recently updated,Priority,Rank,Priority (failfirst),Reason\n";
        assert!(project.read("again.csv").starts_with(header), "{}", project.read("again.csv"));
    }
    assert_eq!(project.read("plan.csv").lines().count(), 11);
    project.cli("rank --tests library.csv --output ./library.csv").exits(2).says("another file");
}

#[test]
fn cell_text_stays_text() {
    let project = Project::new();
    project.write("plan.csv", "Test,Note\n=1+1,@SUM(A1)\n<b>|*x*,-2\n");
    for file in ["out.csv", "out.md", "out.xlsx"] {
        project.cli(&format!("rank --by original --tests plan.csv --output {file}")).exits(0);
    }
    assert_eq!(
        project.read("out.csv"),
        "Test,Note,Rank,Priority,Reason\n'=1+1,'@SUM(A1),1,0,keeps its place\n<b>|*x*,-2,2,0,keeps its place\n"
    );
    assert!(
        project.read("out.md").ends_with("| &lt;b\\>\\|\\*x\\* | -2 | 2 | 0 | keeps its place |\n")
    );
    let mut archive =
        zip::ZipArchive::new(std::fs::File::open(project.root().join("out.xlsx")).unwrap())
            .unwrap();
    assert!(
        !std::io::read_to_string(archive.by_name("xl/worksheets/sheet1.xml").unwrap())
            .unwrap()
            .contains("<f")
    );
    for file in ["out.csv", "out.xlsx"] {
        assert_eq!(
            project.cli(&format!("rank --by original --tests {file}")).lines(),
            ["=1+1", "<b>|*x*"]
        );
    }
}

#[test]
fn a_filled_in_plan_becomes_history() {
    let project = Project::new();
    project
        .write("plan.csv", LIBRARY)
        .cli("record plan.csv")
        .exits(2)
        .says("add a column headed `Result`");
    project.write("done.csv", "#,Test,Time,Rank,Priority,Reason,Result,Actual time\n1,a,5,1,0,,FAIL,\n2,b,5,2,0,,Pass,7\n1,a,5,3,0,,ok,\n3,c,5,4,0,,Blocked,\n4,d,5,5,0,,not run,\n5,d,5,6,0,,Failed,\n");
    let recorded = project.json("record done.csv");
    assert_eq!([&recorded["results"], &recorded["failed"], &recorded["flaky"]], [4, 1, 1]);
    project.cli("record done.csv").says("nothing new");
    assert_eq!(project.json("record done.csv --run week-2")["runs"], 1);
    let reasons = &project.json("explain --by fuzzy b")["reasons"];
    assert_eq!(*reasons, serde_json::json!(["time 7.0 s is short", "rate 0% is very low"]));
    assert_eq!(project.cli("rank --by fuzzy").lines()[0], "d [5]");
}

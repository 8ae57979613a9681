const slider = document.getElementById("budget");
const curves = JSON.parse(slider.dataset.curves);

function show() {
  const shares = curves.map(([name, curve]) => `${Math.floor(100 * curve[slider.value] + 1e-9)}% in ${name}`);
  document.getElementById("caught").textContent =
    `With ${slider.value}% of the test time, the failing runs caught are ${shares.join(", and ")}.`;
}
slider.addEventListener("input", show);
show();

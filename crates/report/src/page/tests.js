const PAGE = 25;
const $ = (id) => document.getElementById(id);
const bytes = Uint8Array.from(atob($("packed").textContent), (letter) => letter.charCodeAt(0));
const tests = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
const all = tests.ids.map((_, place) => place);
const words = all.map((place) => `${tests.ids[place]} ${tests.reasons[place]}`.toLowerCase());
const descending = (column) => (one, other) => column[other] - column[one];
const views = {
  all: () => all,
  failing: () => all.filter((place) => tests.failures[place]).sort(descending(tests.failures)),
  flaky: () => tests.flaky,
  slow: () => [...all].sort(descending(tests.micros)),
  never: () => all.filter((place) => tests.runs[place] && !tests.failures[place]),
};
let [viewed, found, first] = [all, all, 0];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function time(micros) {
  if (micros < 0) return "";
  return micros < 1e6 ? `${(micros / 1e3).toFixed(micros < 1e4 ? 1 : 0)} ms` : `${(micros / 1e6).toFixed(1)} s`;
}

function row(place) {
  const history = [...tests.histories[place]];
  const strip = element("div", "strip", ...history.map((letter) => element("i", letter)));
  strip.role = "img";
  strip.ariaLabel = `Failed in ${history.filter((letter) => letter === "f").length} of the last ${history.length} runs`;
  return element(
    "tr",
    "",
    element("td", "n", (place + 1).toLocaleString("en")),
    element("td", "id", tests.ids[place], element("div", "soft", tests.reasons[place])),
    element("td", "", strip),
    element("td", "n", `${tests.failures[place]} of ${tests.runs[place]}`),
    element("td", "n", time(tests.micros[place])),
  );
}

function turnTo(start) {
  first = start;
  const shown = found.slice(first, first + PAGE);
  $("tests").tBodies[0].replaceChildren(...shown.map(row));
  const [from, to, total] = [first + 1, first + shown.length, found.length].map((count) => count.toLocaleString("en"));
  $("count").textContent = shown.length ? `${from} to ${to} of ${total}` : "No test matches";
  $("previous").disabled = first === 0;
  $("next").disabled = first + PAGE >= found.length;
}

function search() {
  const wanted = $("search").value.toLowerCase().split(/\s+/);
  found = viewed.filter((place) => wanted.every((word) => words[place].includes(word)));
  turnTo(0);
}

function view() {
  viewed = views[$("show").value]();
  search();
}

$("search").addEventListener("input", search);
$("show").addEventListener("change", view);
$("previous").addEventListener("click", () => turnTo(first - PAGE));
$("next").addEventListener("click", () => turnTo(first + PAGE));
view();

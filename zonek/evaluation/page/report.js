"use strict";
// Users' strings enter the page only as text nodes and attribute values, never as markup.

// These limits keep the page small, however many texts there are and however much a model predicts.
const PAGE_SIZE = 25;
const MAX_LANES = 6;
const MAX_LISTED = 12;
const MAX_WORD = 30;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const toSpan = (row) => row && { start: row[0], end: row[1], label: row[2] };
const passages = data.passages.map(([number, offset, text, whole, rows]) => ({
  number, offset, text, whole,
  outcomes: rows.map(([kind, gold, predicted, score]) => ({
    kind, score, gold: toSpan(gold), predicted: toSpan(predicted),
  })),
}));
let selected = [];
let page = 0;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const length = (span) => span.end - span.start;
const confidence = (outcome) => outcome.score ?? -1; // a missed entity has no score
const count = (number) => number.toLocaleString("en");

function caption(outcome, side) {
  const label = data.labels[outcome[side].label];
  return side === "gold" ? label : `${label} ${outcome.score.toFixed(2)}`;
}

// Spans that overlap get different lanes. The shortest go first, which puts them nearest to the text.
function assignLanes(outcomes, side, offset, limit) {
  const bars = outcomes
    .filter((outcome) => outcome[side])
    .map((outcome) => {
      const { start, end } = outcome[side];
      return { outcome, start: start - offset, end: Math.min(end - offset, limit) };
    })
    .sort((a, b) => length(a) - length(b));
  const lanes = Array.from({ length: MAX_LANES }, () => []);
  for (const bar of bars.filter((bar) => length(bar) > 0)) {
    lanes.find((lane) => lane.every((other) => other.end <= bar.start || bar.end <= other.start))?.push(bar);
  }
  return { side, lanes, hidden: bars.length - lanes.flat().length };
}

// The lanes over or under one piece of text, from the text outwards.
function drawLanes({ side, lanes }, piece, pieces) {
  const covers = (bar, { start, end }) => bar.start <= start && end <= bar.end;
  const bars = lanes.map((lane) => lane.find((bar) => covers(bar, piece)));
  return bars.slice(0, bars.findLastIndex(Boolean) + 1).map((bar) => {
    if (!bar) return element("div", "lane");
    const node = element("div", `lane bar ${bar.outcome.kind}`);
    node.classList.toggle("first", bar.start === piece.start);
    node.classList.toggle("last", bar.end === piece.end);
    const { start, end } = bar.outcome[side];
    node.title = `${caption(bar.outcome, side)}, ${start}–${end}, ${bar.outcome.kind}`;
    const widest = pieces.filter((other) => covers(bar, other)).reduce((a, b) => (length(b) > length(a) ? b : a));
    if (piece === widest) node.append(element("bdi", "", caption(bar.outcome, side)));
    return node;
  });
}

// The text is cut at every start and end, so that a bar covers whole pieces even where spans cross.
function drawText(characters, sides) {
  const edges = sides.flatMap(({ lanes }) => lanes.flat().flatMap((bar) => [bar.start, bar.end]));
  const cuts = [...new Set([0, characters.length, ...edges])].sort((a, b) => a - b);
  const pieces = cuts.slice(1).map((end, index) => ({ start: cuts[index], end }));
  const node = element("div", "text", ...pieces.map((piece) => {
    const text = characters.slice(piece.start, piece.end).join("");
    const [above, below] = sides.map((side) => drawLanes(side, piece, pieces));
    if (!above.length && !below.length) return text;
    return element("div", "piece",
      element("div", "gold", ...above.reverse()),
      element("div", "characters", text),
      element("div", "predicted", ...below));
  }));
  node.lang = "zh";
  return node;
}

function drawMistake(outcome, characters, offset, matches) {
  const describe = (side) => {
    const span = outcome[side];
    const shown = characters.slice(span.start - offset, Math.min(span.end, span.start + MAX_WORD) - offset);
    const word = element("bdi", "", shown.join("") + (shown.length < length(span) ? "…" : ""));
    word.lang = "zh";
    return [word, " ", element("bdi", "note", caption(outcome, side))];
  };
  return element("li", matches ? "" : "other",
    element("span", `tag ${outcome.kind}`, outcome.kind),
    ...(outcome.gold ? describe("gold") : []),
    outcome.gold && outcome.predicted ? " → " : "",
    ...(outcome.predicted ? describe("predicted") : []));
}

function drawPassage({ passage: { number, offset, text, whole, outcomes }, hits }) {
  const characters = Array.from(text); // offsets count code points; string indices count UTF-16 units
  const sides = ["gold", "predicted"].map((side) => assignLanes(outcomes, side, offset, characters.length));
  const wanted = new Set(hits);
  const mistakes = outcomes
    .filter((outcome) => outcome.kind !== "correct")
    .sort((a, b) => wanted.has(b) - wanted.has(a) || confidence(b) - confidence(a));
  const items = mistakes
    .slice(0, MAX_LISTED)
    .map((outcome) => drawMistake(outcome, characters, offset, wanted.has(outcome)));
  const hidden = sides[0].hidden + sides[1].hidden;
  const unlisted = mistakes.length - items.length;
  if (unlisted) items.push(element("li", "note", `and ${count(unlisted)} more`));
  if (hidden) items.push(element("li", "note", `Spans not drawn, for lack of room: ${count(hidden)}`));
  const place = whole ? `Text ${number}` : `Text ${number} from ${count(offset)}`;
  return element("article", "", element("p", "note", place), drawText(characters, sides), element("ul", "", ...items));
}

function showPage(number) {
  page = number;
  const first = page * PAGE_SIZE;
  const shown = selected.slice(first, first + PAGE_SIZE);
  byId("passages").replaceChildren(...shown.map(drawPassage));
  byId("status").value = shown.length
    ? `${count(first + 1)}–${count(first + shown.length)} of ${count(selected.length)}`
    : "Nothing matches";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_SIZE >= selected.length;
}

function applyFilters() {
  const [kind, label, search] = ["kind", "label", "search"].map((id) => byId(id).value);
  const matches = (outcome) =>
    (!kind || outcome.kind === kind || (kind === "errors" && outcome.kind !== "correct")) &&
    (!label || outcome.gold?.label === Number(label) || outcome.predicted?.label === Number(label));
  const rank = (best, outcome) => (outcome.kind === "correct" ? best : Math.max(best, confidence(outcome)));
  selected = passages
    .filter((passage) => passage.text.includes(search))
    .map((passage) => {
      const hits = passage.outcomes.filter(matches);
      return { passage, hits, rank: hits.reduce(rank, -2) };
    })
    .filter(({ hits }) => hits.length || (!kind && !label))
    .sort((a, b) => b.rank - a.rank);
  showPage(0);
}

byId("filters").addEventListener("input", applyFilters);
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    showPage(page + step);
    byId("sentences").scrollIntoView();
  });
}
for (const button of document.querySelectorAll("[data-kind]")) {
  button.addEventListener("click", () => {
    byId("kind").value = button.dataset.kind;
    byId("label").value = button.dataset.label;
    byId("search").value = "";
    applyFilters();
    byId("sentences").scrollIntoView();
  });
}
// Going back to the page restores the controls' values, but only after this script has run.
addEventListener("pageshow", applyFilters);

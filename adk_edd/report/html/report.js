"use strict";
const PAGE = 100;
const $ = (id) => document.getElementById(id);

// Each block is a line for the list, then a line of details that is parsed only when the case is opened.
const cases = Array.from(document.querySelectorAll("script.data"), (block) => {
  const source = block.textContent;
  const row = JSON.parse(source.slice(0, source.indexOf("\n")));
  return { ...row, block, text: `${row.name}\n${row.note}\n${row.text}`.toLowerCase() };
});
let matching = [];

// Strings only ever become text nodes.
function build(node) {
  if (typeof node === "string") return document.createTextNode(node);
  const [tag, attributes, ...children] = node;
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) element.append(build(child));
  return element;
}

function rowOf(item) {
  const row = build([
    "details", { class: "case" },
    ["summary", {},
      ["span", { class: `badge ${item.status}` }, item.status],
      ["b", {}, item.name],
      ["span", { class: "tags dim" }, `tier ${item.tier} · ${item.category}`],
      ["span", { class: "why dim" }, item.note]],
  ]);
  row.addEventListener("toggle", () => {
    const source = item.block.textContent;
    row.append(build(JSON.parse(source.slice(source.indexOf("\n")))));
  }, { once: true });
  return row;
}

function showMore() {
  const shown = $("cases").childElementCount;
  $("cases").append(...matching.slice(shown, shown + PAGE).map((item) => (item.row ??= rowOf(item))));
  const left = matching.length - $("cases").childElementCount;
  $("more").hidden = left === 0;
  $("more").textContent = `Show more (${left.toLocaleString("en")} left)`;
}

function filter() {
  const words = $("text").value.toLowerCase().split(/\s+/);
  const chosen = ["status", "tier", "category"].map((name) => [name, $(name).value]).filter(([, value]) => value);
  matching = cases.filter(
    (item) => chosen.every(([name, value]) => item[name] === value) && words.every((word) => item.text.includes(word)),
  );
  $("count").textContent = `${matching.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
  $("cases").replaceChildren();
  showMore();
}

document.querySelector(".filters").addEventListener("input", filter);
$("more").addEventListener("click", showMore);
// Not at once: going back to the page restores the filters just before this event.
addEventListener("pageshow", filter);

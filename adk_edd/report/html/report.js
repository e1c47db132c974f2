"use strict";
const PAGE = 100;
const $ = (id) => document.getElementById(id);

// A block is a line of rows for the list, then their compressed details, which are read only when a case is opened.
const cases = Array.from(document.querySelectorAll("script.data")).flatMap((block) => {
  const [rows, packed] = block.textContent.split("\n");
  return JSON.parse(rows).map((row, index) => ({
    ...row,
    text: `${row.name}\n${row.note}\n${row.text}`.toLowerCase(),
    details: async () => (await unpack(packed))[index],
  }));
});
let matching = [];

function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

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
      ["span", {},
        ["b", {}, item.name],
        ...item.mark.map((mark) => ["span", { class: `badge mark ${mark.replaceAll(" ", "-")}` }, mark]),
        ...(item.runs ? [["span", { class: "runs dim" }, `${item.runs} passed`]] : [])],
      ["span", { class: "tags dim" }, `tier ${item.tier} · ${item.category}`],
      ["span", { class: "why dim" }, item.note]],
  ]);
  row.addEventListener("toggle", async () => row.append(build(await item.details())), { once: true });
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
  const chosen = Array.from(document.querySelectorAll(".filters select")).filter(({ value }) => value);
  matching = cases.filter(
    (item) =>
      chosen.every(({ id, value }) => [item[id]].flat().includes(value)) &&
      words.every((word) => item.text.includes(word)),
  );
  $("count").textContent = `${matching.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
  $("cases").replaceChildren();
  showMore();
}

document.querySelector(".filters").addEventListener("input", filter);
for (const button of document.querySelectorAll(".pick")) {
  button.addEventListener("click", () => {
    for (const field of document.querySelectorAll(".filters > *")) field.value = "";
    $(button.dataset.filter).value = button.value;
    filter();
    document.querySelector(".cases").scrollIntoView();
  });
}
$("more").addEventListener("click", showMore);
// Not at once: going back to the page restores the filters just before this event.
addEventListener("pageshow", filter);

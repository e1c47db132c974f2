// The page's state and keys. A rating is a draft in the browser until the server has it on disk.

import { $, drawConversation, drawCriteria, drawOutcome, drawQueue, drawScores, say } from "./draw.js";

let queue, view;
let scores = []; // in the order of view.criteria
let cursor = 0;
let rejecting = false; // Enter in the note then rejects
let work = Promise.resolve();
let unfinished = 0;

async function api(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Your rating is kept here: start adk-edd review again, and retry.");
  });
  const data = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(typeof data.detail === "string" ? data.detail : `The server said ${response.status}.`);
  return data;
}

// One request at a time and in order, so that Enter straight after `a` moves on once the label is saved.
function inTurn(task) {
  unfinished += 1;
  document.body.ariaBusy = "true";
  work = work
    .then(task)
    .catch((error) => say(error.message, "bad"))
    .finally(() => (document.body.ariaBusy = String(--unfinished > 0)));
}

const draftKey = () => JSON.stringify(["adk-edd", queue.reviewer, view.content]);
const named = () => Object.fromEntries(view.criteria.map((criterion, index) => [criterion.name, scores[index]]));
const firstUnrated = () => scores.findIndex((score) => !score);

// A browser may refuse storage. Rating still works then, without drafts.
function stored(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function keepDraft() {
  stored((storage) => storage.setItem(draftKey(), JSON.stringify({ scores: named(), note: $("note").value })));
  if (view.label) say("Changed. Approve or reject again to save it.");
}

const hasDraft = () => Boolean(stored((storage) => storage.getItem(draftKey())));

async function open(content) {
  view = await api(`cases/${content}`);
  history.replaceState(null, "", `#${content}`);
  const draft = stored((storage) => JSON.parse(storage.getItem(draftKey())));
  const start = draft ?? view.label ?? { scores: {}, note: "" };
  scores = view.criteria.map(({ name }) => (Object.hasOwn(start.scores, name) ? start.scores[name] : undefined));
  cursor = Math.max(0, firstUnrated());
  rejecting = false;
  $("note").value = start.note;
  drawQueue(queue, content);
  drawConversation(view);
  drawCriteria(view, score);
  drawScores(view, scores, cursor);
  drawOutcome(view);
  say(draft ? "Not saved yet." : view.label ? `You ${pastTense(view.label)} this.` : "");
  $("conversation").focus({ preventScroll: true });
  scrollTo(0, 0);
}

const pastTense = (label) => (label.decision === "approve" ? "approved" : "rejected");
const position = () => queue.cases.findIndex((item) => item.content === view.content);

function point(index) {
  cursor = Math.max(0, Math.min(index, scores.length - 1));
  drawScores(view, scores, cursor);
}

function score(index, value) {
  scores[index] = value;
  say("");
  keepDraft();
  point(index + 1);
  $("criteria").children[cursor].scrollIntoView({ block: "nearest" });
}

function decide(decision) {
  if (firstUnrated() >= 0) {
    point(firstUnrated());
    return say(`First give a score for: ${view.criteria[cursor].name}`, "bad");
  }
  if (decision === "reject" && !$("note").value.trim()) {
    rejecting = true;
    $("note").focus();
    return say("Say what is wrong, then press Enter.");
  }
  rejecting = false;
  $("conversation").focus({ preventScroll: true });
  const [content, key, rating] = [view.content, draftKey(), { decision, scores: named(), note: $("note").value }];
  inTurn(async () => {
    view = await api(`cases/${content}/label`, rating);
    stored((storage) => storage.removeItem(key));
    queue = await api("queue");
    drawQueue(queue, content);
    drawOutcome(view);
    say(`Saved: ${pastTense(view.label)}.`, "good");
  });
}

async function nextWaiting() {
  if (!view.label && !view.also_rated_by.length) return; // it is not rated, or saving it failed
  if (hasDraft()) return say("This is not saved yet. Approve or reject it.", "bad");
  queue = await api("queue"); // others may have rated some by now
  const at = position() + 1;
  const next = [...queue.cases.slice(at), ...queue.cases.slice(0, at)].find((item) => item.state === "waiting");
  if (next) return open(next.content);
  drawQueue(queue, view.content);
  say("All rated. Stop the server with Ctrl-C; it prints the command for the verdict.", "good");
}

function step(by) {
  inTurn(() => queue.cases[position() + by] && open(queue.cases[position() + by].content));
}

function addRegression() {
  if ($("regression").hidden) return;
  say("Adding the case…");
  inTurn(async () => say((await api(`cases/${view.content}/regression`, {})).message, "good"));
}

function foldTools() {
  const calls = [...$("timeline").querySelectorAll("details")];
  const open = !calls.some((call) => call.open);
  calls.forEach((call) => (call.open = open));
}

const KEYS = {
  ...Object.fromEntries([1, 2, 3, 4, 5].map((value) => [value, () => score(cursor, value)])),
  ArrowUp: () => point(cursor - 1),
  ArrowDown: () => point(cursor + 1),
  a: () => decide("approve"),
  r: () => decide("reject"),
  n: () => $("note").focus(),
  j: () => step(1),
  k: () => step(-1),
  g: addRegression,
  t: foldTools,
  w: () => $("link")?.click(),
  Enter: () => inTurn(nextWaiting),
};

function keyInNote(event) {
  if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
  event.preventDefault();
  $("conversation").focus({ preventScroll: true });
  if (rejecting && event.key === "Enter") return decide("reject");
  rejecting = false;
}

addEventListener("keydown", (event) => {
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === $("note")) return keyInNote(event);
  if (event.key === "Enter" && event.target.closest("a, summary, .actions button")) return;
  const action = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action) return;
  event.preventDefault();
  // A key that is held down, or pressed before a case is on screen, must not rate what nobody has read.
  const moves = ["Enter", "j", "k", "ArrowUp", "ArrowDown"].includes(event.key);
  if (moves || !(event.repeat || unfinished)) action();
});

function openFromAddress() {
  const { cases } = queue;
  const asked = cases.find((item) => `#${item.content}` === location.hash);
  return open((asked ?? cases.find((item) => item.state === "waiting") ?? cases[0]).content);
}

const whenIdle = (action) => () => view && !unfinished && action();
$("approve").onclick = whenIdle(KEYS.a);
$("reject").onclick = whenIdle(KEYS.r);
$("regression").onclick = whenIdle(KEYS.g);
$("next").onclick = KEYS.Enter;
$("note").oninput = () => view && keepDraft();
addEventListener("hashchange", () => inTurn(openFromAddress));
inTurn(async () => {
  queue = await api("queue");
  await openFromAddress();
});

// The page's state and keys. A rating is a draft in the browser until the server has it on disk.

import { allDrafts, dropDraft, readDraft, writeDraft } from "./drafts.js";
import { $, drawConversation, drawCriteria, drawDecision, drawOutcome, drawQueue, drawScores, drawStrays, isFound, isPhone, say } from "./draw.js";

const PATIENCE = 30_000; // milliseconds
const TYPED_AHEAD = 2_000; // how long a key waits for the next case
const MIDDLE_SCORE = 3;

let queue, view;
let scores = []; // in the order of view.criteria
let cursor = 0;
let edits = 0; // a move to another case is called off if the reviewer goes on with this one
let work = Promise.resolve();
let unfinished = 0;
let moves = 0; // that are on their way
let held = []; // the keys pressed meanwhile

async function api(path, body) {
  const headers = { "Content-Type": "application/json", ...(queue && { "X-Review": queue.review }) };
  const options = { headers, signal: AbortSignal.timeout(PATIENCE), ...(body && { method: "POST", body: JSON.stringify(body) }) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Start adk-edd review again, and retry.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  const message = typeof detail === "string" ? detail : `The server said ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

// One request at a time and in order, so that Enter straight after `a` moves on once the label is saved.
function inTurn(task) {
  unfinished += 1;
  document.body.ariaBusy = "true";
  work = work
    .then(task)
    .catch((error) => say(`${view && draft() ? "Not saved. " : ""}${error.message}`, "bad"))
    .finally(() => (document.body.ariaBusy = String(--unfinished > 0)));
}

// A phone has no Enter or Esc to speak of, so a hint there names the buttons.
const hint = (withKeys, withButtons) => (isPhone() ? withButtons : withKeys);
const draft = (item = view) => readDraft(queue.reviewer, item.content);
const named = () => Object.fromEntries(view.criteria.map((criterion, index) => [criterion.name, scores[index]]));
const firstUnrated = () => scores.findIndex((score) => !score);
const isRejecting = () => (draft()?.decision ?? view.label?.decision) === "reject";
const inQueue = ({ reviewer, content }) => reviewer === queue.reviewer && queue.cases.some((item) => item.content === content);
const unsavedRejections = () => allDrafts().filter((each) => each.decision === "reject");
const strays = () => unsavedRejections().filter((each) => !inQueue(each));

const isAlike = (one, other) =>
  one.note.trim() === other.note.trim() && view.criteria.every(({ name }) => one.scores[name] === other.scores[name]);

function dropDraftIfSaved() {
  const [kept, { label }] = [draft(), view];
  if (!kept || !label || (kept.decision ?? label.decision) !== label.decision) return;
  if (isAlike(kept, label)) dropDraft(queue.reviewer, view.content);
}

// The reviewer has rated this elsewhere since the draft was begun.
const isOvertaken = () => view.label && (draft()?.since ?? view.label.time) !== view.label.time;

function drawMarks() {
  drawQueue(queue, view.content, draft);
  drawDecision(view.label, draft());
  drawStrays(strays());
}

function keepDraft(decision) {
  edits += 1;
  const rating = { id: view.id, since: view.label?.time ?? "", decision, scores: named(), note: $("note").value };
  writeDraft(queue.reviewer, view.content, rating);
  drawMarks();
  return rating;
}

function sayWhereItStands() {
  if (!draft()) return say(view.label ? `You ${pastTense(view.label)} this.` : "");
  if (isOvertaken()) return say(`Since this unsaved rejection, you have ${pastTense(view.label)} this elsewhere. Reject again, or discard it.`, "bad");
  if (isRejecting()) return say(`This rejection is not saved yet. ${hint("Enter in the note", "Reject")} saves it.`);
  say(view.label ? "Not saved yet. Approve or reject again to save it." : "Not saved yet.");
}

function edited() {
  // The new line after an Enter that saved is no change.
  const before = draft() ?? view.label;
  if (before && isAlike(before, { scores: named(), note: $("note").value })) return;
  keepDraft(isRejecting() ? "reject" : undefined);
  sayWhereItStands();
}

function fillForm() {
  const start = draft() ?? view.label ?? { scores: {}, note: "" };
  scores = view.criteria.map(({ name }) => (Object.hasOwn(start.scores, name) ? start.scores[name] : undefined));
  $("note").value = start.note;
  point(firstUnrated());
  drawMarks();
  sayWhereItStands();
}

const showAddress = () => view && history.replaceState(null, "", `#${view.content}`);

async function open(content, editsThen) {
  const next = await api(`cases/${content}`);
  if (edits === editsThen) show(next);
  showAddress();
}

function show(next) {
  view = next;
  dropDraftIfSaved();
  if (isOvertaken() && draft().decision !== "reject") dropDraft(queue.reviewer, view.content);
  drawConversation(view);
  drawCriteria(view, scoreByClick);
  drawOutcome(view);
  fillForm();
  $("conversation").focus({ preventScroll: true });
  scrollTo(0, 0);
}

// `choose` gives the case to open, or nothing.
function move(choose) {
  const editsThen = edits;
  const from = view;
  moves += 1;
  inTurn(async () => {
    const item = await choose();
    if (item) await open(item.content, editsThen);
  });
  work.then(() => {
    if (--moves) return;
    showAddress(); // A link whose case failed to load does nothing while the address is still its own.
    const keys = held.splice(0);
    // They were meant for the next case, and after a long wait nobody knows what they would rate.
    if (view.content === from?.content || !keys.length) return;
    if (performance.now() - keys[0].timeStamp < TYPED_AHEAD) return keys.forEach(replay);
    say("This case was slow to load, so the keys that you pressed meanwhile did nothing.", "bad");
  });
}

function replay(event) {
  const note = $("note");
  if (document.activeElement !== note) return press(event);
  if (event.key.length > 1) return keyInNote(event);
  note.value += event.key;
  edited();
}

const pastTense = (label) => (label.decision === "approve" ? "approved" : "rejected");
const position = () => queue.cases.findIndex((item) => item.content === view.content);

function point(index) {
  cursor = Math.max(0, Math.min(index, scores.length - 1));
  drawScores(view, scores, cursor);
}

function score(index, value) {
  scores[index] = value;
  edited();
  point(index + 1);
}

function scoreByClick(index, value) {
  if (document.activeElement !== $("note")) $("conversation").focus({ preventScroll: true });
  score(index, value);
}

// Only for keys: under the mouse, nothing may move.
const thenShowCursor = (action) => () => {
  action();
  $("criteria").children[cursor].scrollIntoView({ block: "nearest" });
};

function isScored() {
  if (firstUnrated() < 0) return true;
  point(firstUnrated());
  const how = document.activeElement === $("note") ? hint("Not saved. Press Esc, and", "Not saved. First") : "First";
  say(`${how} give a score for: ${view.criteria[cursor].name}`, "bad");
  return false;
}

const hasTheSavedNote = (decision) => view.label?.decision === decision && $("note").value.trim() === view.label.note;

function approve() {
  if (view.unfinished) return say("This conversation did not finish, so it cannot be approved.", "bad");
  if (!isScored()) return;
  if (hasTheSavedNote("reject")) $("note").value = ""; // It gave the reason for the rejection that is now withdrawn.
  $("conversation").focus({ preventScroll: true });
  save("approve");
}

// A letter may be a stray piece of a note, so it can neither undo a rejection nor approve what was scored as bad.
function approveByKey(event) {
  if (isRejecting() || view.label?.decision === "reject") {
    return say("You rejected this. To approve it after all, use the Approve button.", "bad");
  }
  const mean = scores.reduce((sum, score) => sum + score, 0) / scores.length;
  if (firstUnrated() >= 0 || mean >= MIDDLE_SCORE) return approve();
  typeInNote(event.key);
  say("These scores are low, so that key went into the note. To approve anyway, use the Approve button.", "bad");
}

function typeInNote(text) {
  const note = $("note");
  note.focus();
  note.value += (/\S$/.test(note.value) ? " " : "") + text;
  edited();
}

// Always ends in the note, because that is where the reviewer's next keys are meant to go.
function reject() {
  const note = $("note");
  const wasForAnApproval = draft()?.decision === "approve" || (hasTheSavedNote("approve") && !isRejecting());
  const confirm = hint("press Enter", "tap Reject again");
  note.focus();
  keepDraft("reject");
  if (!note.value.trim()) return say(`Say what is wrong, then ${confirm}.`);
  if (wasForAnApproval) {
    note.select();
    return say(`This note was saved with your approval. Keep it or type over it, then ${confirm}.`);
  }
  if (isScored()) save("reject");
}

function save(decision) {
  const { content, label } = view;
  const { scores, note } = keepDraft(decision);
  say("Saving…");
  inTurn(async () => {
    const path = `cases/${content}/label?shown=${encodeURIComponent(label?.time ?? "")}`;
    try {
      view = await api(path, { decision, scores, note });
    } catch (error) {
      if (error.status !== 409) throw error;
      return showRejection(error.message);
    }
    // What was typed meanwhile is newer than this label.
    if (draft()) writeDraft(queue.reviewer, content, { ...draft(), since: view.label.time });
    // The server masks a credential in the note, which would leave the draft looking unsaved.
    if (view.label.note !== note.trim() && draft()?.note === note) {
      $("note").value = view.label.note;
      keepDraft(draft().decision);
    }
    dropDraftIfSaved();
    drawOutcome(view);
    queue = await api("queue").catch(() => queue); // the label is saved, whatever happens to this
    drawMarks();
    if (draft()) return sayWhereItStands();
    say(`Saved: ${pastTense(view.label)}.${document.activeElement === $("note") ? hint(" Esc leaves the note.", "") : ""}`, "good");
  });
}

async function showRejection(message) {
  edits += 1;
  view = await api(`cases/${view.content}`);
  queue = await api("queue");
  if (draft()?.decision === "approve") dropDraft(queue.reviewer, view.content);
  drawOutcome(view);
  fillForm();
  say(message, "bad");
}

async function nextWaiting() {
  if (draft()) {
    // Why a save failed is worth more than a reminder.
    if (!$("status").textContent.startsWith("Not saved. ")) say("This is not saved yet. Approve or reject it.", "bad");
    return;
  }
  if (!view.label && !view.also_rated_by.length && !view.unfinished) return;
  queue = await api("queue"); // others may have rated some by now
  const at = position() + 1;
  const inOrder = [...queue.cases.slice(at), ...queue.cases.slice(0, at)];
  // An unfinished conversation may stay unrated, so it is offered once, on the way down the queue.
  const offered = inOrder.filter((item, index) => !item.unfinished || draft(item) || at + index < queue.cases.length);
  const next = offered.find(isOpen) ?? offered.find((item) => item.state === "taken");
  if (next) return next;
  drawMarks();
  if (queue.left_out.length) return say(`The rest are rated, but ${queue.left_out.length} did not finish and must be run again.`, "bad");
  const done = queue.cases.some(isOpen) ? "All that finished are rated." : "All rated.";
  say(`${done} ${hint("Stop the server with Ctrl-C", "Stop the server")}; it prints the command for the report.`, "good");
}

const isOpen = (item) => item.state === "waiting" || draft(item);

function discard() {
  dropDraft(queue.reviewer, view.content);
  fillForm();
}

function discardStrays() {
  strays().forEach(({ reviewer, content }) => dropDraft(reviewer, content));
  drawMarks();
}

function addRegression() {
  if ($("regression").hidden) return;
  if (draft()) return say("Save your changes first, with Reject, or discard them: the case takes the saved note.", "bad");
  say("Adding the case…");
  inTurn(async () => say((await api(`cases/${view.content}/regression`, {})).message, "good"));
}

function foldTools() {
  const calls = [...$("timeline").querySelectorAll("details")];
  const open = !calls.some((call) => call.open);
  calls.forEach((call) => (call.open = open));
}

const KEYS = {
  ...Object.fromEntries([1, 2, 3, 4, 5].map((value) => [value, thenShowCursor(() => score(cursor, value))])),
  ArrowUp: thenShowCursor(() => point(cursor - 1)),
  ArrowDown: thenShowCursor(() => point(cursor + 1)),
  a: approveByKey,
  r: reject,
  n: () => $("note").focus(),
  j: () => move(() => queue.cases.find((item, index) => index > position() && isFound(item, index))),
  k: () => move(() => queue.cases.findLast((item, index) => index < position() && isFound(item, index))),
  "/": () => $("search").focus(),
  g: addRegression,
  t: foldTools,
  w: () => $("link")?.click(),
  Enter: () => move(nextWaiting),
};

// Enter stays in the note: if it left, the next sentence would be taken for commands.
function keyInNote(event) {
  if (event.key === "Escape") return $("conversation").focus({ preventScroll: true });
  if (event.key !== "Enter" || event.shiftKey || !isRejecting()) return;
  if (!$("note").value.trim()) event.preventDefault();
  if (!event.repeat) reject();
}

addEventListener("keydown", (event) => {
  // Safari ends a composition before the key that confirms it, which only the code 229 then marks.
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.keyCode === 229) return;
  if (event.target === $("note")) return keyInNote(event);
  if (event.target === $("search")) return keyInSearch(event);
  if (event.key === "Enter" && event.target.closest("a, summary, .actions button, #strays button, #faults button")) return;
  press(event);
});

function press(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // A capital or a letter that is no command starts a sentence, whose other letters must not be taken for commands.
  const isCapital = key !== event.key && !event.getModifierState("CapsLock");
  const isProse = /^\p{L}$/u.test(event.key) && (isCapital || !KEYS[key]);
  // Scores and notes typed just after Enter are for the next case, and so is all that follows them.
  if (moves && !event.repeat && (held.length || isProse || /^[1-5]$/.test(key))) {
    event.preventDefault();
    return held.push(event);
  }
  if (isProse) {
    event.preventDefault();
    return typeInNote(event.key);
  }
  if (!KEYS[key]) return;
  event.preventDefault();
  // A key that is held down must not rate what nobody has read.
  const neverDropped = ["Enter", "j", "k", "ArrowUp", "ArrowDown", "r", "n", "/"].includes(key);
  if (neverDropped || !(event.repeat || unfinished)) KEYS[key](event);
}

function keyInSearch(event) {
  if (event.key === "Escape" || event.key === "Enter") $("conversation").focus({ preventScroll: true });
  // A number means the row of that number, though the ids of earlier rows may hold its digits.
  const number = /^\s*\d+\s*$/.test($("search").value) ? Number($("search").value) : 0;
  if (event.key === "Enter") move(() => queue.cases[number - 1] ?? queue.cases.find(isFound));
}

function fromAddress() {
  const { cases } = queue;
  return cases.find((item) => `#${item.content}` === location.hash) ?? cases.find(isOpen) ?? cases.find((item) => item.state === "taken") ?? cases[0];
}

const whenIdle = (action) => () => view && !unfinished && action();
// The second half of a double click would confirm what the first half was refused.
$("approve").onclick = (event) => event.detail < 2 && whenIdle(approve)();
$("reject").onclick = () => view && reject();
$("regression").onclick = whenIdle(KEYS.g);
$("discard").onclick = whenIdle(discard);
$("discard-strays").onclick = whenIdle(discardStrays);
$("to-form").onclick = () => document.querySelector("aside").scrollIntoView();
$("next").onclick = KEYS.Enter;
$("search").oninput = () => view && drawMarks();
$("note").onfocus = () => (edits += 1);
$("note").oninput = () => view && edited();
addEventListener("hashchange", () => move(fromAddress));
// Tabs share their drafts, so this one must not write over what was typed in another.
addEventListener("storage", () => {
  if (!view) return;
  if (draft()) return fillForm();
  drawMarks();
  say("");
});
addEventListener("beforeunload", (event) => queue && unsavedRejections().some(inQueue) && event.preventDefault());
inTurn(async () => {
  queue = await api("queue");
  await open(fromAddress().content, edits);
  if (draft() && isRejecting()) $("note").focus();
});

// Data to elements. Every string becomes a text node, so markup in a trace stays text.

export const $ = (id) => document.getElementById(id);

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

// This is the width at which review.css puts the form below the conversation.
export const isPhone = () => matchMedia("(max-width: 46rem)").matches;

const PLAINLY = { mocked: "made-up result", raised: "failed", resumed: "after confirmation" };
const STATES = {
  waiting: ["○", "waiting"],
  approved: ["✓", "approved"],
  rejected: ["✕", "rejected"],
  taken: ["●", "rated by someone else"],
  unsaved: ["!", "not saved"],
};

export function drawQueue(queue, content, isUnsaved) {
  const items = queue.cases.map((item) => (isUnsaved(item) ? { ...item, state: "unsaved" } : item));
  const count = (state) => items.filter((item) => item.state === state).length;
  const [unsaved, taken, done] = [count("unsaved"), count("taken"), count("approved") + count("rejected")];
  const failed = items.filter((item) => item.failed.length).length;
  Object.assign($("failed"), { hidden: !failed, textContent: `${failed} failed a check` });
  $("run").textContent = [queue.agent, queue.models.join(", "), `as ${queue.reviewer}`].filter(Boolean).join(" · ");
  $("stand-in").hidden = !queue.scripted;
  $("count").textContent = `${done} of ${items.length} rated${taken ? ` by you, ${taken} only by others` : ""}${unsaved ? `, ${unsaved} not saved` : ""}`;
  Object.assign($("bar"), { max: queue.cases.length, value: done });
  const rows = items.map((item, index) => {
    const [mark, words] = STATES[item.state];
    const verdict = verdictOf(item);
    const name = el("span", "name", item.opening || item.id);
    const about = el("span", "about", verdict && el("span", item.failed.length ? "bad" : "doubt", verdict), item.opening && item.id);
    const link = el("a", item.state, el("span", "mark", mark), el("span", "lines", name, about));
    const title = `${[item.id, item.opening, verdict].filter(Boolean).join(", ")}: ${words}`;
    link.dataset.number = index + 1;
    Object.assign(link, { href: `#${item.content}`, title, ariaLabel: title });
    // One tab stop for the whole queue; j and k move within it.
    if (item.content === content) link.ariaCurrent = "true";
    else link.tabIndex = -1;
    return Object.assign(el("li", "", link), { hidden: !isFound(item, index) });
  });
  const hasMoved = $("queue").querySelector("[aria-current]")?.hash !== `#${content}`;
  $("queue").replaceChildren(...rows);
  if (hasMoved) $("queue").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  $("left-out").hidden = !queue.left_out.length;
  $("left-out").firstChild.textContent = `${queue.left_out.length} did not finish, and cannot be rated`;
  $("left-out").lastChild.replaceChildren(...queue.left_out.map(({ id, why }) => el("li", "", el("b", "", id), ` ${why}`)));
}

function verdictOf({ failed, unjudged, unfinished }) {
  if (failed.length) return `failed ${failed.join(", ")}`;
  if (unfinished) return "unfinished";
  return unjudged.length ? `not judged: ${unjudged.join(", ")}` : "";
}

export function isFound(item, index) {
  const text = `${item.id} ${item.opening} ${item.about} ${verdictOf(item)} ${STATES[item.state][1]}`.toLowerCase();
  const words = $("search").value.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word) || word === String(index + 1));
}

export function drawStrays(strays) {
  const each = strays.map(({ id, reviewer, note }) => `${id}, as ${reviewer}${note.trim() ? ` (“${note.trim()}”)` : ""}`);
  $("strays").hidden = !strays.length;
  $("strays").firstChild.textContent =
    `Rejected in this browser, and never saved: ${each.join("; ")}. To save, review that run again under that name.`;
}

export function drawConversation(view) {
  $("title").textContent = view.id;
  $("description").textContent = view.description;
  $("state").hidden = !view.initial_state;
  $("state").lastChild.textContent = view.initial_state;
  $("tags").replaceChildren(...view.tags.map((tag) => el("span", "tag", tag)));
  if (view.link) {
    const link = el("a", "", "Open in adk web, scores included");
    $("tags").append(Object.assign(link, { id: "link", href: view.link, target: "_blank", rel: "noreferrer" }));
  }
  $("timeline").replaceChildren(...view.timeline.map(entry));
  drawFaults(view);
  $("unfinished").hidden = !view.unfinished;
  $("approve").disabled = view.unfinished;
  $("conversation").scrollTop = document.querySelector("aside").scrollTop = 0;
}

const finding = (tone, mark, name, reason) =>
  el("div", "finding", el("span", `tag ${tone}`, mark), el("div", "", name, el("div", "quiet", reason)));

// Lists the checks that did not pass, and highlights the steps that each points to.
function drawFaults({ faults, timeline }) {
  const rows = faults.map(({ name, status, reason }, place) => {
    const row = status === "fail" ? finding("bad", "failed", name, reason) : finding("warning", "not judged", name, reason);
    const steps = [...$("timeline").children].filter((_, index) => timeline[index].faults?.includes(place));
    for (const step of steps) {
      if (!step.matches(".user")) step.querySelector(".who")?.append(el("span", "tag bad", `failed ${name}`));
      step.classList.add("at-fault");
      step.querySelector("details")?.setAttribute("open", "");
    }
    const onclick = () => {
      steps[0].scrollIntoView({ block: "start" });
      $("conversation").focus({ preventScroll: true });
    };
    if (steps.length) row.append(Object.assign(el("button", "", "Go to the step"), { type: "button", onclick }));
    return row;
  });
  $("faults").hidden = !rows.length;
  $("faults").replaceChildren(...rows);
}

// None of these can load, run or be followed, and they get no attribute from the text.
const MARKUP = new Set("p h3 ul ol li strong em s u code pre blockquote hr table thead tbody tr th td".split(" "));

function formatted(item) {
  if (typeof item === "string") return item;
  const [tag, ...children] = item;
  const start = tag === "ol" && { start: children.shift() };
  const node = el(MARKUP.has(tag) ? tag : "span", "", ...children.map(formatted));
  return Object.assign(node, start, ["ul", "ol", "table", "blockquote"].includes(tag) && { dir: "auto" });
}

function attachment(name, image) {
  if (!image?.startsWith("data:image/")) return el("div", "quiet", `attached, and not shown here: ${name}`);
  return Object.assign(el("img"), { src: image, alt: `attached: ${name}` });
}

function entry(item) {
  const row = el("li", `${item.kind} depth-${Math.min(item.depth ?? 0, 3)}`);
  if (item.kind === "call") {
    const tags = item.tags.map((tag) => el("span", `tag ${tag}`, PLAINLY[tag]));
    const call = el("code", "", el("b", "", item.name), `(${item.args})`);
    const details = el("details", "", el("summary", "", call, ...tags), el("pre", "", item.text));
    row.append(el("div", "who", `${item.who} calls`), Object.assign(details, { open: !isPhone() }));
  } else if (item.kind === "handover" || item.kind === "silence") {
    row.append(item.kind === "handover" ? `${item.who} ${item.text}` : item.text);
  } else {
    const who = item.kind === "aside" ? `${item.who}, not shown to the user` : item.who;
    const files = (item.files ?? []).map((name, place) => attachment(name, item.images[place]));
    const bubble = el("div", "bubble", ...(item.tree?.map(formatted) ?? [item.text]), ...files);
    row.append(el("div", "who", who, item.turn && `, turn ${item.turn}`), bubble);
  }
  return row;
}

export function drawCriteria(view, onScore) {
  const rows = view.criteria.map((criterion, index) => {
    const buttons = criterion.levels.map((level, at) => {
      const button = el("button", "", String(at + 1));
      // The button takes no focus, or Space would press it again and not scroll.
      button.onmousedown = (event) => event.preventDefault();
      return Object.assign(button, { type: "button", title: level, tabIndex: -1, onclick: () => onScore(index, at + 1) });
    });
    const name = el("div", "name", criterion.name, criterion.turns.length > 0 && el("span", "tag", `turn ${criterion.turns.join(", ")}`));
    // All its hints lie in one cell, so that the row keeps its height whichever shows.
    const ends = `1: ${criterion.levels[0]}. 5: ${criterion.levels[4]}.`;
    const hints = [criterion.question || ends, ...criterion.levels].map((text) => el("span", "", text));
    const row = el("div", "criterion", name, el("div", "scale", ...buttons), el("div", "hint quiet", ...hints));
    return Object.assign(row, { role: "group", ariaLabel: criterion.name });
  });
  $("criteria").replaceChildren(...rows);
}

export function drawScores(view, scores, cursor) {
  view.criteria.forEach((criterion, index) => {
    const row = $("criteria").children[index];
    const score = scores[index];
    row.ariaCurrent = index === cursor ? "true" : null;
    row.querySelectorAll("button").forEach((button, at) => (button.ariaPressed = String(score === at + 1)));
    row.querySelectorAll(".hint span").forEach((hint, at) => hint.classList.toggle("shown", at === (score ?? 0)));
  });
}

export function drawDecision(label, draft) {
  $("approve").ariaPressed = String(!draft && label?.decision === "approve");
  $("reject").ariaPressed = String(!draft && label?.decision === "reject");
  $("discard").hidden = !draft;
}

export function drawOutcome(view) {
  const { label, revealed } = view;
  $("next").hidden = !label && !view.unfinished;
  $("regression").hidden = !label || ![label, ...revealed.others].some((each) => each.decision === "reject");
  if (!label) {
    const taken = view.also_rated_by.length ? `Already rated by ${view.also_rated_by.join(", ")}. ` : "";
    $("revealed").replaceChildren(el("p", "quiet", `${taken}Other scores stay hidden until you have rated.`));
    return;
  }
  const section = (title, rows) => (rows.length ? [el("h2", "", title), ...rows] : []);
  const tone = (good) => (good ? "good" : "bad");
  $("revealed").replaceChildren(
    ...section(
      `Judge: ${revealed.judge}`.replaceAll("`", ""),
      revealed.scores.map((s) => finding(tone(s.score >= s.threshold), `${s.score} of 5`, s.criterion, s.reason)),
    ),
    ...section(
      "Checks that an approval does not overrule",
      revealed.failed.map((check) => finding("bad", check.status, check.name, check.reason)),
    ),
    ...section(
      "Other reviewers",
      revealed.others.map((other) => finding(tone(other.decision === "approve"), other.decision, other.reviewer, other.note)),
    ),
  );
}

export function say(text, tone = "") {
  Object.assign($("status"), { textContent: text, className: tone });
  if (text && tone) $("outcome").scrollIntoView({ block: "nearest" });
}

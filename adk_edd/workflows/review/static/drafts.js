// Ratings that the server does not have yet. They are kept in the browser's storage, which its tabs share.

const OURS = "adk-edd";
const keyOf = (reviewer, content) => JSON.stringify([OURS, reviewer, content]);
const unstored = new Map(); // a browser may refuse storage, and a draft then lasts as long as the page

function stored(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

const read = (key) => unstored.get(key) ?? stored((storage) => JSON.parse(storage.getItem(key)));

export const readDraft = (reviewer, content) => read(keyOf(reviewer, content));

export function writeDraft(reviewer, content, rating) {
  const key = keyOf(reviewer, content);
  unstored.set(key, rating);
  stored((storage) => {
    storage.setItem(key, JSON.stringify(rating));
    unstored.delete(key);
  });
}

export function dropDraft(reviewer, content) {
  unstored.delete(keyOf(reviewer, content));
  stored((storage) => storage.removeItem(keyOf(reviewer, content)));
}

export function allDrafts() {
  const keys = new Set([...unstored.keys(), ...(stored(Object.keys) ?? [])]);
  return [...keys]
    .filter((key) => key.startsWith(`["${OURS}",`))
    .map((key) => {
      const [, reviewer, content] = JSON.parse(key);
      return { ...read(key), reviewer, content };
    });
}

// Decisions on their way to the store. Each names its items, and they are sent in order, one
// request at a time, so nothing on screen has to wait for them.

const DECISIONS = {
  accept: { key: "A", verb: "Accept", done: "Accepted the suggestion for" },
  keep: { key: "K", verb: "Keep", done: "Kept" },
  "set-aside": { key: "X", verb: "Set aside", done: "Set aside" },
  relabel: { key: "L", verb: "Relabel…", done: "Relabelled" },
  forget: { key: "F", verb: "Forget decisions", done: "Forgot the decisions on" },
};
const RETRY_MS = 2000;

const outbox = createStore({
  /** Steps that are not stored yet, oldest first. */
  unsaved: [],
  /** This page's decisions, which the undo key takes back from the last. */
  made: [],
  /** Why the unsaved ones cannot be stored for now. */
  trouble: null,
});
/** Are told the ids of the items that stored steps have changed. */
const changeListeners = new Set();
let isSending = false;

const decisionOfKey = (key) =>
  Object.keys(DECISIONS).find((name) => DECISIONS[name].key.toLowerCase() === key);

/** Make a decision: {decision, items, label, queue}, and for the screen {photo, settles}. */
function decide(step) {
  outbox.set({ made: [...outbox.get().made, step] });
  enqueue(step);
}

/** Take back this page's last decision, and return it. */
function undoLast() {
  const step = outbox.get().made.at(-1);
  if (!step) {
    tell("Nothing is left to undo here. History has the earlier decisions.");
    return null;
  }
  drop(step);
  enqueue({ undoes: step, photo: step.photo });
  return step;
}

/** Take back a decision of the history: on some of its `items`, or on all. */
function takeBack(time, items) {
  const isGone = (step) => step.time === time && (!items || step.items.length === 1);
  outbox.get().made.filter(isGone).forEach(drop);
  enqueue({ undoes: { time }, items });
}

function drop(step) {
  outbox.set({ made: outbox.get().made.filter((one) => one !== step) });
}

function enqueue(step) {
  page.set({ notice: null });
  step.dataset = page.get().dataset;
  outbox.set({ unsaved: [...outbox.get().unsaved, step] });
  send();
}

async function send() {
  if (isSending) return;
  isSending = true;
  while (outbox.get().unsaved.length) {
    try {
      await sendBatch();
    } catch (error) {
      outbox.set({ trouble: error.message });
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  isSending = false;
}

async function sendBatch() {
  // An undo names its decision by the time that the store gave it, so it waits for that.
  const { unsaved } = outbox.get();
  const { dataset } = unsaved[0];
  const end = unsaved.findIndex(
    (step) => unsaved.includes(step.undoes) || step.dataset !== dataset,
  );
  const batch = end < 0 ? unsaved : unsaved.slice(0, end);
  const sent = batch.filter((step) => !step.undoes || step.undoes.time);
  for (const step of sent) step.key ??= `${Date.now()} ${Math.random()}`;
  const steps = sent.map(({ key, undoes, decision, items, label, queue }) =>
    undoes ? { key, undo: undoes.time, items } : { key, decision, items, label, queue },
  );
  const { results, changed } = await ask("steps", { steps }, { dataset_name: dataset });
  sent.forEach((step, at) => noteResult(step, results[at]));
  outbox.set({ unsaved: outbox.get().unsaved.slice(batch.length), trouble: null });
  // A photo whose step was refused is no longer as the screen took it to be.
  const photos = batch.flatMap((step) => step.photo?.id ?? []);
  announce([...new Set([...changed, ...photos])]);
}

function noteResult(step, { error, count, time }) {
  if (error) {
    drop(step);
    complain(new Refusal(error));
    return;
  }
  step.time = time;
  // A refusal stays on screen until the next decision.
  if (step.photo || page.get().notice?.isError) return;
  if (step.undoes) return tell(`Took back the decision on ${counted(count, "item")}.`);
  const passed = step.items.length - count;
  const rest = passed ? ` It did not suit the other ${number(passed)}.` : "";
  tell(`${inWords(step, counted(count, "item"))}.${rest}`);
}

function announce(changed) {
  if (!changed.length) return;
  page.set({ changed: [...page.get().changed, ...changed] });
  changeListeners.forEach((listener) => listener(changed));
}

function inWords({ decision, label }, what) {
  return `${DECISIONS[decision].done} ${what}${decision === "relabel" ? ` as ${label}` : ""}`;
}

function SaveState() {
  const { unsaved, made, trouble } = outbox.use();
  if (trouble) {
    const text = `${counted(unsaved.length, "decision")} not saved yet. ${trouble} Still trying.`;
    return h("span.problem", { role: "alert" }, text);
  }
  const text = unsaved.length ? "Saving…" : made.length ? "All saved" : "";
  return h("span.saving", { "data-unsaved": unsaved.length }, text);
}

window.addEventListener("beforeunload", (event) => {
  if (outbox.get().unsaved.length) event.preventDefault();
});

// What every other script uses: the App's own libraries, requests to Python, and small parts.
// All text goes through React as children or attributes, so a label can never become markup.

const { React, ReactDOM, recoil, __fos__: fos, __fou__: fou, __fop__: fop } = window;
const { Fragment, useEffect, useMemo, useRef, useState } = React;

/** An element, as in h("p.hint.small", { title }, "Some text"), or a component. */
function h(kind, props, ...children) {
  if (typeof kind !== "string") return React.createElement(kind, props, ...children);
  const [tag, ...names] = kind.split(".");
  const className = [...names.map((name) => `wb-${name}`), props?.className].filter(Boolean);
  return React.createElement(tag, { ...props, className: className.join(" ") }, ...children);
}

/** State outside React. A key's effect is in it at once, before the next key can be read. */
function createStore(initial) {
  let state = initial;
  const listeners = new Set();
  const subscribe = (listener) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return {
    get: () => state,
    set(changes) {
      state = { ...state, ...changes };
      listeners.forEach((listener) => listener());
    },
    reset() {
      this.set(initial);
    },
    use: () => React.useSyncExternalStore(subscribe, () => state),
  };
}

const page = createStore({
  dataset: null,
  overview: null,
  /** The items that have changed since the grid was drawn. */
  changed: [],
  /** The first `photos` of the cell that was clicked, and what its view `says`. */
  first: null,
  /** {text, isError} */
  notice: null,
});

class Refusal extends Error {}

const tell = (text) => page.set({ notice: { text, isError: false } });
const complain = (error) => page.set({ notice: { text: error.message, isError: true } });

/** Call one of the requests in operators.py. `context` adds to what FiftyOne tells an operator. */
async function ask(request, given = {}, context = {}) {
  const body = {
    operator_uri: "@wastebench/review/request",
    dataset_name: page.get().dataset,
    params: { request, given },
    ...context,
  };
  const reply = await fou
    .getFetchFunction()("POST", "/operators/execute", body)
    .catch(() => {
      throw new Error("The App's server does not answer. Is `wastebench browse` still running?");
    });
  if (reply.error) throw new Error(reply.error_message || reply.error);
  if (reply.result.refusal) throw new Refusal(reply.result.refusal);
  return reply.result.answer;
}

/**
 * {answer, error} of `load`, which runs again when `subject` or `refreshers` change. An old answer
 * stays on show during a refresh, but never under another subject.
 */
function useAnswer(load, subject, refreshers = []) {
  const [result, setResult] = useState({});
  const key = JSON.stringify(subject);
  useEffect(() => {
    let isWanted = true;
    Promise.resolve(load()).then(
      (answer) => isWanted && setResult({ key, answer }),
      (error) => isWanted && setResult({ key, error }),
    );
    return () => (isWanted = false);
  }, [key, ...refreshers]);
  return result.key === key ? result : {};
}

/** Hand key presses to `onKey` before FiftyOne sees them. It returns true for one that it took. */
function useKeys(onKey) {
  const latest = useRef();
  latest.current = onKey;
  useEffect(() => {
    const listener = (event) => {
      const isTyping = event.target.matches?.(
        "input:not([type=checkbox]), textarea, select, [contenteditable]",
      );
      if (isTyping || event.altKey || !event.key) return;
      const key = event.key.toLowerCase();
      // Of the browser's own shortcuts, only Ctrl-Z is ours.
      if ((event.ctrlKey || event.metaKey) && key !== "z") return;
      if (latest.current(key, event)) {
        event.preventDefault();
        event.stopImmediatePropagation();
      }
    };
    window.addEventListener("keydown", listener, true);
    return () => window.removeEventListener("keydown", listener, true);
  }, []);
}

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
/** The form in which names that differ only in case or spacing are equal. */
const folded = (name) => name.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");

/** A class's name, in the grid's colours: green for a label, and orange for an opinion. */
const Label = ({ name, isOpinion }) =>
  h(`span.chip.${isOpinion ? "opinion" : "label"}`, { title: name }, name ?? "no label");

/** Some text, by default the run's name, in the colour that the grid gives that run's answers. */
function RunChip({ run, children }) {
  const field = page.get().overview.runs.find(({ name }) => name === run)?.field;
  const background = recoil.useRecoilValue(fos.pathColor(field ?? "id"));
  return h("span.chip", { style: { background } }, children ?? run);
}

/** A button that shows its key. */
function Action({ hotkey, onClick, kind, disabled, children }) {
  const click = (event) => {
    // Or the space bar would press it again, on another photo.
    if (event.detail) event.currentTarget.blur();
    onClick();
  };
  return h(
    `button.action${kind ? `.${kind}` : ""}`,
    { onClick: click, disabled, "aria-keyshortcuts": hotkey },
    hotkey && h("kbd", { "aria-hidden": true }, hotkey),
    children,
  );
}

const Picture = ({ photo, ...props }) =>
  h("img", { src: fos.getSampleSrc(photo.path), alt: photo.name, title: photo.name, ...props });

const Progress = ({ done, total }) =>
  h(
    "span.progress",
    { role: "progressbar", "aria-valuenow": done, "aria-valuemax": total },
    h("span", { style: { width: percent(total ? done / total : 1) } }),
  );

/** What stands in for an answer that has failed, or has not come yet. */
const Waiting = ({ error, children }) =>
  error
    ? h("p.problem", { role: "alert" }, error.message)
    : h("p.waiting", null, children ?? "Loading…");

function Notice() {
  const { notice } = page.use();
  if (!notice) return null;
  const [kind, role] = notice.isError ? ["problem", "alert"] : ["hint", "status"];
  return h(`p.notice.${kind}`, { role }, notice.text);
}

/** A layer over the whole App, in its theme. */
function Layer({ className, children, ...props }) {
  const theme = recoil.useRecoilValue(fos.theme);
  return ReactDOM.createPortal(
    h(`div.root.layer.${className}`, { "data-theme": theme, role: "dialog", ...props }, children),
    document.body,
  );
}

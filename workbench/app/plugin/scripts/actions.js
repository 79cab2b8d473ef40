// The foot of the panel: what the grid shows, and decisions on its selection or on all of it.

function Actions({
  shown: { subject, selected, ids, isNarrowed, isWhole },
  runs,
  refreshers,
  review,
  isBrief,
}) {
  const [prompt, setPrompt] = useState(null);
  const { made } = outbox.use();
  const queue = selected.length ? undefined : subject?.queue;
  const wanted = selected.length ? selected : ids;
  const canDecide = selected.length > 0 || !isBrief;
  // While a new tick is looked up the last offers stay, and the store passes over what they miss.
  const { answer: offers } = useAnswer(
    () => (wanted && canDecide ? ask("offers", { ids: wanted, queue }) : undefined),
    [selected.length > 0, canDecide, subject],
    [wanted, ...refreshers],
  );

  function begin(decision) {
    const items = grid.selection();
    const step = items.length ? { decision, items } : { decision, items: offers?.ids, queue };
    if (!step.items) return;
    if (decision === "relabel" || !items.length) setPrompt({ ...step, isAll: !items.length });
    else finish(step);
  }
  function finish(step) {
    grid.clearSelection();
    setPrompt(null);
    decide(step);
  }
  useEffect(() => setPrompt(null), [ids]);
  useKeys((key, event) => {
    if (event.repeat || document.querySelector("[data-cy=modal], .wb-layer")) return false;
    if (prompt) {
      if (key === "escape") setPrompt(null);
      return key === "escape";
    }
    if (key === "z") undoLast();
    else if (key === "r") review();
    else if (key === "e" && runs.run) review({ isExplaining: true });
    else if (decisionOfKey(key) && grid.selection().length) begin(decisionOfKey(key));
    else return false;
    return true;
  });

  const reach = selected.length || offers?.ids.length;
  const button = (decision) =>
    h(
      Action,
      {
        key: decision,
        kind: decision,
        hotkey: selected.length ? DECISIONS[decision].key : undefined,
        onClick: () => begin(decision),
      },
      decision === "forget" ? "Forget" : DECISIONS[decision].verb,
    );
  const isPicking = prompt?.decision === "relabel" && !prompt.label;
  const says = subject?.says ?? (isWhole ? "All items." : "A view of your own.");
  return h(
    "footer.actions",
    null,
    // First, so that it moves no button when it comes and goes.
    h(Notice),
    h(
      "p.says",
      null,
      runs.isOnShow && h(RunNames, runs),
      says,
      isNarrowed && ids && ` The filters leave ${number(ids.length)}.`,
    ),
    h(
      "div.keys",
      null,
      h(
        Action,
        { hotkey: "R", kind: "primary", disabled: !wanted?.length, onClick: review },
        "Review one by one",
      ),
      runs.run &&
        !subject?.queue &&
        h(
          Action,
          { hotkey: "E", disabled: !wanted?.length, onClick: () => review({ isExplaining: true }) },
          "Explain",
        ),
      selected.length > 0 &&
        h(Action, { onClick: () => show("alike", { ids: selected }) }, "Find alike"),
      made.length > 0 && h(Action, { hotkey: "Z", onClick: undoLast }, "Undo"),
    ),
    prompt && !isPicking
      ? h(Confirmation, { step: prompt, count: offers?.counts[prompt.decision], finish, setPrompt })
      : canDecide &&
          h(
            "div.bulk",
            null,
            h("p.hint", null, reachInWords(selected.length, reach, queue)),
            h(
              "div.keys",
              null,
              Object.keys(DECISIONS)
                .filter((name) => offers?.counts[name])
                .map(button),
            ),
          ),
    isPicking &&
      h(ClassPicker, {
        title: `Relabel ${counted(prompt.items.length, "item")} as`,
        onPick: (label) => (prompt.isAll ? setPrompt : finish)({ ...prompt, label }),
        onClose: () => setPrompt(null),
      }),
  );
}

const RunNames = ({ run, rival }) =>
  h(
    "span.runs",
    null,
    "Run ",
    h(RunChip, { run }),
    rival && " against ",
    rival && h(RunChip, { run: rival }),
    ". ",
  );

function reachInWords(selected, reach, queue) {
  if (selected) return `Decide on the ${number(selected)} selected:`;
  if (reach === undefined) return "…";
  if (!reach) return queue ? "Nothing here waits for a decision." : "The grid is empty.";
  if (reach === 1) return queue ? "Decide on the one that waits:" : "Decide on this photo:";
  return `Tick photos in the grid, or decide on all ${number(reach)} ${queue ? "that wait" : "in it"}:`;
}

function Confirmation({ step, count = step.items.length, finish, setPrompt }) {
  const verb = { accept: "Accept the suggestion for", forget: "Forget the decisions on" };
  const words = verb[step.decision] ?? DECISIONS[step.decision].verb.replace("…", "");
  return h(
    "div.bulk",
    null,
    h(
      "p",
      null,
      `${words} ${counted(count, "item")}${step.label ? ` as ${step.label}` : ""}? You can undo it.`,
    ),
    h(
      "div.keys",
      null,
      h(Action, { kind: "primary", onClick: () => finish(step) }, "Yes, all of them"),
      h(Action, { hotkey: "Esc", onClick: () => setPrompt(null) }, "Cancel"),
    ),
  );
}

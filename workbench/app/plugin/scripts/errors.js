// The Errors tab: the run picker, the run's figures, and its matrix or its comparison.

function Errors({ runs, shown: { run, rival, choose }, subject, refreshers }) {
  const [wantsEverything, setEverything] = useState(false);
  if (!run) return h("p.waiting", null, "There is no run yet. `wastebench train` makes one.");
  const everything = subject?.run ? subject.everything : wantsEverything;

  function include({ target: { checked } }) {
    setEverything(checked);
    if (!subject?.run) return;
    const { winner, truth, pairs } = subject;
    if (rival) show("disagreements", { run, rival, winner, truth, everything: checked });
    else show("cells", { run, pairs: pairs ?? [], everything: checked });
  }
  const option = ({ name }) => h("option", { key: name, value: name }, name);
  const picker = (label, value, onChoice, ...options) => {
    const onChange = ({ target }) => {
      target.blur();
      onChoice(target.value || undefined);
    };
    return h(
      "label",
      null,
      label,
      h("select", { "aria-label": label, value, onChange }, ...options),
    );
  };
  const given = { run, rival, everything, subject, refreshers };
  return h(
    "div.errors",
    null,
    h(
      "div.pickers",
      null,
      picker("Run", run, (name) => choose(name, name === rival ? run : rival), runs.map(option)),
      runs.length > 1 &&
        picker(
          "Against",
          rival ?? "",
          (name) => choose(run, name),
          h("option", { value: "" }, "no other run"),
          runs.filter(({ name }) => name !== run).map(option),
        ),
    ),
    h(rival ? Comparison : Confusions, given),
    h(
      "label.check",
      null,
      h("input", { type: "checkbox", checked: everything, onChange: include }),
      "Add (+) validation and training items, which are not in the figures",
    ),
    h(FirstPhotos),
  );
}

function FirstPhotos() {
  const photos = page.use().first?.photos;
  if (!photos?.length) return null;
  const picture = (photo) => h(Picture, { key: photo.id, photo });
  return h("div.first", { "aria-label": "The surest of these" }, photos.map(picture));
}

function Confusions({ run, everything, subject, refreshers }) {
  const { answer: figures, error } = useAnswer(() => ask("matrix", { run }), [run], refreshers);
  if (!figures) return h(Waiting, { error });

  const pairs = (subject?.run === run && subject.pairs) || [];
  const open = (...chosen) => show("cells", { run, pairs: chosen, everything });
  const openBoth = (first, second) => open([first, second], [second, first]);
  const isOpen = (first, second) => pairs.some(([a, b]) => a === first && b === second);
  const onCell = (truth, answer) =>
    pairs.length === 1 && isOpen(truth, answer) && truth !== answer
      ? openBoth(truth, answer)
      : open([truth, answer]);
  const worst = ({ first, second, first_as_second: there, second_as_first: back }) =>
    h(
      "button.pill",
      {
        key: JSON.stringify([first, second]),
        "aria-pressed": pairs.length === 2 && isOpen(first, second),
        onClick: () => openBoth(first, second),
      },
      `${first} ↔ ${second} `,
      h("b", null, number(there + back)),
    );
  const [low, high] = figures.interval.map((end) => percent(end, 1));
  return h(
    Fragment,
    null,
    h(
      "p.headline",
      null,
      h("b", null, `${percent(figures.accuracy, 1)} right`),
      ` (${low} to ${high}) on ${counted(figures.count, "test item")}. `,
      h("span.hint", null, `The largest class is ${percent(figures.baseline, 1)}.`),
    ),
    figures.notes.length > 0 &&
      h(
        "details.notes",
        null,
        h("summary", null, figures.notes[0]),
        figures.notes.slice(1).map((note) => h("p", { key: note }, note)),
      ),
    h(
      "div.worst",
      { "aria-label": "The largest confusions" },
      h(
        "button.pill",
        { "aria-pressed": subject?.pairs?.length === 0, onClick: () => open() },
        "All mistakes",
      ),
      figures.worst.map(worst),
    ),
    h(Matrix, { key: run, figures, everything, pairs, onCell }),
  );
}

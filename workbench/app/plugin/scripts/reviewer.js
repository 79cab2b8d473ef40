// The reviewer's screen: one photo at full size, what it is compared with, and the keys.

function Reviewer({ onClose, onViewer }) {
  const { ids, at, cards, runs, isExplaining, isPicking } = sitting.use();
  outbox.use();
  useKeys((key, event) => {
    if (key !== "v" || !onViewer || sitting.get().isPicking) {
      return onReviewerKey(key, event, onClose);
    }
    onViewer();
    return true;
  });
  useEffect(() => document.activeElement?.blur(), []);

  const card = cards[ids[at]];
  let body = h(Waiting);
  if (at === ids.length) body = h(Ending, { onClose });
  else if (card === null) body = h("p.waiting", null, "This item has been deleted.");
  else if (card && isExplaining) {
    // Of two runs, the one that erred.
    const run = card.answers.find((answer) => !answer.isRight)?.run ?? runs[0];
    body = h("div.explained", { "data-item": card.id }, h(CloseLook, { run, item: card.id }));
  } else if (card) body = h(Fragment, null, h(Stage, { card }), h(Facts, { card }));

  return h(
    Fragment,
    null,
    h(
      Layer,
      { className: "reviewer", "aria-label": "Reviewer" },
      h(ReviewerHeader, { onClose, onViewer }),
      h("main", null, body),
      h(ReviewerKeys, { card }),
    ),
    isPicking &&
      h(ClassPicker, {
        title: `Relabel ${card.name} as`,
        onPick: (label) => decideOnScreen("relabel", label),
        onClose: () => sitting.set({ isPicking: false }),
      }),
  );
}

function ReviewerHeader({ onClose, onViewer }) {
  const { ids, at, asked, title } = sitting.get();
  const done = [...dealtWith()].filter((id) => asked.has(id)).length;
  const place = at < ids.length && `Photo ${number(at + 1)} of ${number(ids.length)}`;
  return h(
    "header",
    null,
    h("h1", { title }, title),
    h("span.place", null, place),
    h(Progress, { done, total: asked.size }),
    h("span.tally", null, `${number(done)} of ${number(asked.size)} decided`),
    h(SaveState),
    onViewer && h(Action, { hotkey: "V", kind: "quiet", onClick: onViewer }, "FiftyOne's viewer"),
    h(Action, { hotkey: "Esc", kind: "quiet", onClick: onClose }, "Close"),
  );
}

function Stage({ card }) {
  const [zoom, setZoom] = useState(null);
  const isZoomed = zoom?.id === card.id;
  const aim = (event) => {
    const { left, top, width, height } = event.currentTarget.getBoundingClientRect();
    const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
    setZoom({ id: card.id, origin: shares.map((share) => percent(share, 1)).join(" ") });
  };
  return h(
    "div.stage",
    null,
    h(
      `div.photo${isZoomed ? ".zoomed" : ""}`,
      {
        onClick: (event) => (isZoomed ? setZoom(null) : aim(event)),
        onMouseMove: isZoomed ? aim : undefined,
      },
      // A new element for each photo, or the last would stay on screen until this one has loaded.
      h(Picture, {
        key: card.id,
        photo: card,
        title: undefined,
        decoding: "sync",
        "data-item": card.id,
        style: isZoomed ? { transformOrigin: zoom.origin } : undefined,
      }),
    ),
    card.whole &&
      h(
        "div.photo",
        null,
        h("img", { key: card.id, src: fos.getSampleSrc(card.whole), alt: "Its whole photo" }),
      ),
  );
}

function Facts({ card }) {
  const unsaved = outbox.get().unsaved.findLast((step) => step.photo?.id === card.id);
  const sureness = card.sureness === null ? "" : ` ${percent(card.sureness)} sure`;
  return h(
    "aside",
    null,
    h("h2.name", { title: card.name }, card.name),
    unsaved
      ? h("p.hint", null, unsaved.undoes ? "Taking back…" : `${inWords(unsaved, "it")}…`)
      : h(State, { state: card.state }),
    h(
      "dl",
      null,
      h("div", null, h("dt", null, "Label"), h("dd", null, h(Label, { name: card.label }))),
      card.suggestion &&
        h(
          "div",
          null,
          h("dt", null, "Suggestion"),
          h("dd", null, h(Label, { name: card.suggestion, isOpinion: true }), sureness),
        ),
    ),
    card.answers.map((answer) => h(Answer, { key: answer.run, answer })),
    card.reasons.length > 0 &&
      h(
        "ul.reasons",
        null,
        card.reasons.map((reason) => h("li", { key: reason }, reason)),
      ),
    card.compared.map((part, at) => h(Compared, { key: at, part, own: card.label })),
  );
}

const State = ({ state: { inUse, words, size } }) =>
  h(`p.state${inUse ? ".used" : ""}`, null, h("span", null, words), h("small", null, size));

function Compared({ part: { title, label, photos }, own }) {
  const figure = (photo) =>
    h(
      "figure",
      { key: photo.id },
      h(Picture, { photo }),
      photo.state &&
        h(
          "figcaption",
          null,
          h(Label, { name: photo.label }),
          h("p.name", { title: photo.name }, photo.name),
          h(State, { state: photo.state }),
        ),
    );
  return h(
    `section.compared${label ? "" : ".copies"}`,
    null,
    h("h3", null, `${title} `, label && h(Label, { name: label, isOpinion: label !== own })),
    h("div.row", null, photos.map(figure)),
  );
}

function ReviewerKeys({ card }) {
  const { at, ids, runs, isExplaining } = sitting.get();
  const offers = card?.offers ?? [];
  const last = stepsOfSitting().findLast((step) => step.photo);
  const { notice } = page.use();
  const decision = (name) =>
    h(
      Action,
      { key: name, kind: name, hotkey: DECISIONS[name].key, onClick: () => decideOnScreen(name) },
      name === "accept" ? `Accept ${card.suggestion}` : DECISIONS[name].verb,
    );
  const numbered = (name, index) =>
    h(
      Action,
      {
        key: name,
        kind: "quiet",
        hotkey: `${index + 1}`,
        onClick: () => decideOnScreen("relabel", name),
      },
      name,
    );
  const quiet = (hotkey, text, onClick, disabled) =>
    h(Action, { hotkey, kind: "quiet", onClick, disabled }, text);
  return h(
    "footer",
    null,
    h(
      "div.keys",
      null,
      Object.keys(DECISIONS)
        .filter((name) => offers.includes(name))
        .map(decision),
      card &&
        !offers.length &&
        h("p.hint", null, "There is nothing to decide. Repair the file, and ingest again."),
      h("span.gap"),
      runs.length > 0 &&
        card &&
        quiet("E", isExplaining ? "Back to the photo" : "Explain", () =>
          sitting.set({ isExplaining: !isExplaining }),
        ),
      quiet("Z", "Undo", undoOnScreen, !outbox.get().made.length),
      quiet("←", "Back", () => goTo(at - 1), at === 0),
      quiet("→", "Skip", () => goTo(at + 1), at === ids.length),
    ),
    h(
      "div.keys",
      null,
      offers.includes("relabel") &&
        numberedClasses(card).length > 0 &&
        h(
          "div.numbered",
          null,
          h("span.hint", null, "Relabel as"),
          numberedClasses(card).map(numbered),
        ),
      h("span.gap"),
      h(Notice),
      !notice &&
        last &&
        h(
          "p.last",
          null,
          h(Picture, { photo: last.photo }),
          h("span", null, inWords(last, last.photo.name)),
        ),
    ),
  );
}

function Ending({ onClose }) {
  const { ids, asked } = sitting.get();
  const done = dealtWith();
  const skipped = ids.filter((id) => asked.has(id) && !done.has(id));
  return h(
    "div.ending",
    null,
    h("h2", null, skipped.length ? "That was the last photo" : "All done"),
    h("p", null, `You made ${counted(stepsOfSitting().length, "decision")}.`),
    skipped.length > 0 &&
      h(
        Action,
        { onClick: () => goTo(ids.indexOf(skipped[0])) },
        `Go back to the ${number(skipped.length)} that you skipped`,
      ),
    h(Action, { hotkey: "Esc", kind: "primary", onClick: onClose }, "Back to the grid"),
  );
}

// Explain: a photo, the heat map of its answer, and its nearest training photos of both classes.

const ROLES = {
  test: "a test item",
  validation: "a validation item, not in the figures",
  "out-of-fold": "a training item, answered out of fold and not in the figures",
};

function Answer({ answer: { run, label, confidence, role } }) {
  const sure = confidence === null ? "" : ` ${percent(confidence)} sure`;
  return h(
    "p.answer",
    null,
    `Run ${run} says `,
    h(RunChip, { run }, label),
    sure,
    h("small", null, role ? `It is ${ROLES[role]}.` : "This answer no longer counts."),
  );
}

function CloseLook({ run, item }) {
  const { answer: look, error } = useAnswer(() => ask("explain", { run, item }), [run, item]);
  if (!look) {
    const text = "Covering parts of the photo, to see what the answer rests on…";
    return h("div.look", null, h(Waiting, { error }, text));
  }
  const { label } = look.answer;
  const training = ({ label: name, photos }) =>
    h(
      "section",
      { key: name, "data-class": name },
      h(
        "h3",
        null,
        "Nearest training photos of ",
        name === look.truth ? h(Label, { name }) : h(RunChip, { run }, name),
      ),
      photos.length
        ? h(
            "div.row",
            null,
            photos.map((photo) => h(Captioned, { key: photo.id, photo })),
          )
        : h("p.hint", null, "The model trained on none."),
    );
  return h(
    "div.look",
    null,
    h(
      "div.pair",
      null,
      h(
        "section",
        null,
        h(
          "h3",
          null,
          h(Label, { name: look.truth }),
          label === look.truth ? " named " : " taken for ",
          h(RunChip, { run }, label),
        ),
        h("div.frame", null, h(Picture, { photo: look })),
        h("p.name", null, look.name),
      ),
      h("section", null, h("h3", null, `Why ${label}`), h(HeatMap, { look })),
      h(
        "section",
        null,
        h(Answer, { answer: look.answer }),
        look.reasons.map((reason) => h("p", { key: reason }, reason)),
        look.heat && h("p.hint", null, look.note),
      ),
    ),
    h("div.nearest", null, look.nearest.map(training)),
  );
}

function HeatMap({ look }) {
  if (!look.heat) return h("div.frame.empty", null, h("p", null, look.note));
  return h(
    Fragment,
    null,
    h(
      "div.frame",
      null,
      h(
        "span.heat",
        { style: { "--shape": look.shape } },
        h(Picture, { photo: look, alt: "" }),
        h("img", { src: look.heat, alt: "Heat map" }),
      ),
    ),
    h(
      "p.key",
      { title: "How much covering a place weakens the answer" },
      "Matters little",
      h("img", { src: look.key, alt: "Key of the heat map" }),
      "most",
    ),
  );
}

const Captioned = ({ photo }) =>
  h(
    "figure",
    null,
    h(Picture, { photo }),
    h("figcaption.name", null, photo.name.split("/").at(-1)),
  );

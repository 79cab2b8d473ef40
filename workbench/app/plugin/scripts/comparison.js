// Two runs side by side: where they disagree, and who is right.

function Comparison({ run, rival, everything, subject, refreshers }) {
  const load = () => ask("comparison", { run, rival });
  const { answer: found, error } = useAnswer(load, [run, rival], refreshers);
  if (!found) return h(Waiting, { error });

  const sides = { first: run, second: rival, neither: "Neither" };
  const opening = (winner, truth = null) => ({
    "aria-pressed":
      subject?.rival === rival && subject.winner === winner && subject.truth === truth,
    onClick: () => show("disagreements", { run, rival, everything, winner, truth }),
  });
  const total = Object.values(found.tested).reduce((sum, count) => sum + count);
  const side = ([winner, name]) =>
    h(
      "button",
      { key: winner, "data-winner": winner, ...opening(winner) },
      h("b", null, number(found.tested[winner])),
      h("span", null, `${name} is right`),
      everything &&
        found.others[winner] > 0 &&
        h("small", null, `+${number(found.others[winner])} not in the figures`),
    );
  const classRow = (row) =>
    h(
      "tr",
      { key: row.name },
      h("th", { scope: "row" }, row.name),
      Object.keys(sides).map((winner) =>
        h(
          "td",
          { key: winner },
          row[winner] > 0 && h("button.pill", opening(winner, row.name), number(row[winner])),
        ),
      ),
    );
  return h(
    "div.comparison",
    null,
    h("p.headline", null, h("b", null, found.verdict)),
    h(
      "p.hint",
      null,
      `Of ${counted(found.count, "test item")} that they share, both are right on `,
      `${number(found.bothRight)} and make the same mistake on ${number(found.bothWrong)}.`,
    ),
    h("button.pill", opening(null), `They disagree on ${number(total)}`),
    h("div.sides", null, Object.entries(sides).map(side)),
    found.byClass.length > 0 &&
      h(
        "table",
        null,
        h(
          "thead",
          null,
          h(
            "tr",
            null,
            ["Who is right, by class", ...Object.values(sides)].map((name, at) =>
              h("th", { key: at, scope: "col" }, name),
            ),
          ),
        ),
        h("tbody", null, found.byClass.map(classRow)),
      ),
  );
}

// The list of queues, each with its count and its progress.

function Queues({ queues, subject }) {
  if (!queues.length) {
    return h("p.waiting", null, "Nothing waits for review. `wastebench audit` looks for findings.");
  }
  const row = ({ kind, title, waiting, done, questions }) =>
    h(
      "li",
      { key: kind },
      h(
        "button",
        {
          "data-queue": kind,
          "aria-current": subject?.queue === kind,
          disabled: !waiting,
          onClick: () => show("queue", { kind }),
        },
        h("span.title", null, title),
        h("b", null, waiting ? `${number(waiting)} left` : "Done"),
        h(Progress, { done, total: waiting + done }),
        h("small", null, `${number(done)} of ${number(waiting + done)} decided`),
      ),
      questions.map(([part, question]) =>
        h("button.question", { key: part, onClick: () => show("queue", { kind, part }) }, question),
      ),
    );
  const optional = queues.filter((queue) => !queue.needsReview);
  return h(
    "div.queues",
    null,
    h("ul", null, queues.filter((queue) => queue.needsReview).map(row)),
    optional.length > 0 && h("h3.hint", null, "The rules settle these. Look if you wish."),
    h("ul", null, optional.map(row)),
  );
}

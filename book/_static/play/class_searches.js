// Circle Quest on the class page. Needs widgets.js, observer.js and error_curve.js.
"use strict";

const ClassSearches = (() => {
  const { sum, mean, count, fixed, signed, groups, table, ticksFor, chart } = Widgets;
  const { TASK, distance, covers, beliefsAfter, outcomes } = Observer;
  const MOST_DOTS = 500;
  const WHOLE_TRIAL = "reserve cost hidden_x hidden_y placed_x placed_y observer_shown".split(" ");
  const MEANS = ["touches", "best", "score", "observer"];
  const HEAD = ["Trials", "Touches", "Best number", "Too many", "Score", "Observer"];
  const MARKS = [
    { style: "play-blue play-faint", key: "play-key-dot" },
    { style: "play-ring", key: "play-key-ring" },
  ];

  const isFlag = (value) => value === 0 || value === 1;
  const isOnField = (value) => Math.abs(value) <= 3 * TASK.radius;
  const columns = {
    trial: Number.isInteger,
    reserve: (value) => TASK.reserves.includes(value),
    cost: (value) => TASK.costs.includes(value),
    time: (value) => value >= 0 && value <= TASK.timeLimit,
    x: isOnField,
    y: isOnField,
    inside: isFlag,
    hidden_x: isOnField,
    hidden_y: isOnField,
    placed_x: isOnField,
    placed_y: isOnField,
    observer_shown: isFlag,
  };

  /** A trial from its rows, unless the game could not have made them. */
  function trialOf(dots) {
    const [first] = dots;
    const refuse = (isWrong, problem) => {
      if (isWrong) throw new Error(`in trial ${first.trial}, ${problem}`);
    };
    const hidden = { x: first.hidden_x, y: first.hidden_y };
    const placed = { x: first.placed_x, y: first.placed_y };
    refuse(dots.length > MOST_DOTS, `there are more than ${MOST_DOTS} dots`);
    refuse(first.x || first.y || !first.inside, "the first row is not the free dot");
    for (const [n, dot] of dots.entries()) {
      const isRepeat = dots.slice(0, n).some((earlier) => distance(earlier, dot) === 0);
      refuse(isRepeat, "a dot comes twice, as when two games share an ID");
      refuse(n && dot.time < dots[n - 1].time, "time runs backwards");
      refuse(covers(hidden, dot) !== !!dot.inside, "a dot's colour contradicts the hidden circle");
      for (const name of WHOLE_TRIAL) refuse(dot[name] !== first[name], `${name} changes`);
    }
    const beliefs = beliefsAfter(dots);
    const { player, observer } = outcomes({ ...first, dots, hidden, placed }, beliefs.at(-1));
    return {
      cost: first.cost,
      helped: first.observer_shown,
      errors: beliefs.map((belief) => belief.expectedError),
      touches: dots.length - 1,
      score: player.score,
      observer: observer.score,
    };
  }

  /** The mean of each measure. Somebody who never touched has no best number. */
  function meansOf(items) {
    const known = (value) => !Number.isNaN(value);
    const of = (name) => [name, mean(items.map((each) => each[name]).filter(known))];
    return Object.fromEntries([...MEANS, "excess"].map(of));
  }

  /** One player's means for each cost, with the observer hidden and shown kept apart. */
  function analyse(rows) {
    const trials = groups(rows, (row) => row.trial).map(trialOf);
    return groups(trials, (trial) => trial.helped).flatMap((alike) => {
      const searcher = ErrorCurve.fit(alike.map((trial) => trial.errors));
      return groups(alike, (trial) => trial.cost).map((same) => {
        const [{ cost, helped }] = same;
        const best = ErrorCurve.bestTouches(searcher, cost);
        const judged = same.map((trial) => ({ ...trial, best, excess: trial.touches - best }));
        return { cost, helped, trials: same.length, ...meansOf(judged) };
      });
    });
  }

  /** A mark for each player at each cost, and the line on which the two measures are equal. */
  function scatter(byCost, [across, acrossLabel], [up, upLabel], also) {
    const points = byCost.map((results) =>
      results.map((each) => [each[across], each[up]]).filter(([x]) => !Number.isNaN(x)),
    );
    if (!points.flat().length) return "";
    const ticks = ticksFor([...also, ...points.flat(2)]);
    const diagonal = [ticks[0], ticks.at(-1)].map((end) => [end, end]);
    return chart({
      description: `${upLabel} against ${acrossLabel.toLowerCase()}, for each player and cost`,
      x: { label: acrossLabel, ticks },
      y: { label: upLabel, ticks },
      series: [
        { points: diagonal, style: "play-line play-dashed play-grey" },
        ...points.map((each, n) => ({ points: each, style: MARKS[n].style, dots: true })),
      ],
      height: 280,
    });
  }

  const cells = ({ trials, touches, best, excess, score, observer }) => [
    ...[trials, fixed(touches, 1), fixed(best, 1), signed(excess, 1)],
    ...[fixed(score, 1), fixed(observer, 1)],
  ];

  function section(results) {
    const view = results[0].helped ? "shown" : "hidden";
    const byCost = TASK.costs.map((cost) => results.filter((each) => each.cost === cost));
    const present = byCost.filter((same) => same.length);
    const summary = present.map((same) => [
      `Cost ${same[0].cost}`,
      ...cells({ trials: sum(same.map((each) => each.trials)), ...meansOf(same) }),
    ]);
    const sides = present.map((same) => {
      const [over, under] = [1, -1].map((side) => same.filter((e) => side * e.excess > 0).length);
      return `When a touch cost ${count(same[0].cost, "credit")}, ${count(over, "player")} stopped
        too late and ${under} too soon.`;
    });
    const key = TASK.costs.map((cost, n) => `<li class="${MARKS[n].key}">A touch costs ${cost}</li>`);
    const players = groups(results, (each) => each.name);
    const rows = players.flatMap((own) =>
      own.sort((a, b) => a.cost - b.cost).map((each) => [each.name, each.cost, ...cells(each)]),
    );
    return `<section data-part="${view}">
      <p class="play-title">Circle Quest, observer ${view}: ${count(players.length, "player")}</p>
      <p>${sides.join(" ")}</p>
      <div class="play-pair">
        ${scatter(byCost, ["best", "Best number"], ["touches", "Touches made"], [0])}
        ${scatter(byCost, ["observer", "The observer's score"], ["score", "Score"], [])}
      </div>
      <ul class="play-key">${key.join("")}</ul>
      <div class="play-scroll">${table(["Class mean", ...HEAD], summary)}</div>
      <details><summary>Each player</summary>
        <div class="play-scroll">${table(["Player", "Cost", ...HEAD], rows)}</div>
      </details></section>`;
  }

  function show(players) {
    const results = players.flatMap(({ name, result }) => result.map((each) => ({ name, ...each })));
    results.sort((a, b) => a.helped - b.helped);
    return groups(results, (each) => each.helped)
      .map(section)
      .join("");
  }

  return { id: "subject", columns, analyse, show };
})();

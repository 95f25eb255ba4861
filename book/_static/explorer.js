// Move a claim's unknowns, and look up the p-value and the verdict that the build computed.
document.addEventListener("DOMContentLoaded", () => {
  for (const explorer of document.querySelectorAll(".db-explorer")) {
    const grid = JSON.parse(explorer.dataset.grid);
    const sliders = [...explorer.querySelectorAll("input")];
    const readout = explorer.querySelector(".db-readout");
    const marker = explorer.querySelector(".db-marker");

    function show() {
      const at = sliders.map((slider) => slider.valueAsNumber);
      sliders.forEach((slider, axis) => {
        const label = grid.labels[axis][at[axis]];
        slider.setAttribute("aria-valuetext", label);
        slider.closest("label").querySelector("b").textContent = label;
      });
      const thousandths = at.reduce((cells, index) => cells[index], grid.thousandths);
      const holds = grid.holds[at[0]][at[1] ?? 0] === "1";
      const value = thousandths ? `= ${(thousandths / 1000).toFixed(3)}` : "< 0.001";
      const isPlausible = at.every((index, axis) => grid.plausible[axis][index]);
      const outside = isPlausible ? "" : " This is outside the range that we test.";
      readout.value = `${holds ? "✓" : "✗"} p ${value}: ${grid.outcomes[holds ? 0 : 1]}.${outside}`;
      readout.dataset.holds = holds;
      marker.setAttribute("cx", grid.x[at[0]]);
      marker.setAttribute("cy", grid.y[at.at(-1)]);
    }

    explorer.oninput = show;
    explorer.querySelector("svg").onclick = ({ clientX, clientY, currentTarget }) => {
      const point = new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM().inverse());
      sliders.forEach((slider, axis) => {
        const distances = axis ? grid.y.map((y) => Math.abs(y - point.y)) : grid.x.map((x) => Math.abs(x - point.x));
        slider.value = distances.indexOf(Math.min(...distances));
      });
      show();
    };
    show();
  }
});

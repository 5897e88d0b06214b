const waiting = [...document.querySelectorAll(".chart")];
const axis = { automargin: true, gridcolor: "#eef1f4", zerolinecolor: "#9aa4b0" };

function draw(element) {
  const { traces, layout } = JSON.parse(element.nextElementSibling.textContent);
  Plotly.newPlot(
    element,
    traces,
    {
      margin: { l: 10, r: 10, t: 10, b: 10 },
      font: { family: "system-ui, sans-serif", size: 12, color: "#1b2430" },
      legend: { orientation: "h", yanchor: "bottom", y: 1.01, font: { size: 11 } },
      showlegend: traces.length > 1,
      hovermode: "x unified",
      ...layout,
      xaxis: { ...axis, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
    },
    { responsive: true, displayModeBar: false },
  );
}

// One chart at a time, so that the page can be read and scrolled while the rest are drawn.
function drawNext() {
  if (!waiting.length) return;
  draw(waiting.shift());
  setTimeout(drawNext);
}
drawNext();

addEventListener("beforeprint", () => waiting.splice(0).forEach(draw));
matchMedia("print").addEventListener("change", () =>
  document.querySelectorAll(".js-plotly-plot").forEach((element) => Plotly.relayout(element, { autosize: true })),
);

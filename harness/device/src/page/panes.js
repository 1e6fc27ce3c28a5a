// Puts the viewer's stage and its controls in the place of the element `#panes`.

document.querySelector("#panes").outerHTML = `
  <div class="row" id="tools">
    <span id="comparing" class="row">
      <button data-mode="beside">Side by side <kbd>1</kbd></button>
      <button data-mode="swipe">Swipe <kbd>2</kbd></button>
      <button data-mode="flicker">Flicker <kbd>3</kbd></button>
      <button data-mode="difference">Difference <kbd>4</kbd></button>
      <button id="marks">Marks <kbd>m</kbd></button>
      <button id="previous-region" aria-label="Previous region">‹ <kbd>p</kbd></button>
      <span id="region"></span>
      <button id="next-region" aria-label="Next region">› <kbd>n</kbd></button>
    </span>
    <span class="grow"></span>
    <span class="row">
      <button id="zoom-out" aria-label="Zoom out">−</button>
      <span id="zoom"></span>
      <button id="zoom-in" aria-label="Zoom in">+</button>
      <button id="zoom-fit">Fit <kbd>0</kbd></button>
    </span>
  </div>
  <div class="row" id="player" hidden>
    <button id="play"><span></span> <kbd>l</kbd></button>
    <button id="previous-frame" aria-label="Previous frame">‹ <kbd>,</kbd></button>
    <button id="next-frame" aria-label="Next frame">› <kbd>.</kbd></button>
    <button id="next-changed-frame">Next changed <kbd>c</kbd></button>
    <div id="timeline" class="grow"></div>
    <span id="frame"></span>
  </div>
  <div id="stage"></div>
  <div id="text" hidden></div>
  <div id="readout">
    <canvas id="loupe"></canvas>
    <pre id="values"></pre>
  </div>
`;

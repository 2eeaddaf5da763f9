// Line icons on a grid of 16, in the colour of the text around them.
import { html } from "./preact.js";

const PATHS = {
  cost: "M14.25 8a6.25 6.25 0 1 1-12.5 0 6.25 6.25 0 0 1 12.5 0M5.9 4.9 8 7.7l2.1-2.8M8 7.7v3.8M6 7.9h4M6 9.7h4",
  file: "M9 1.75H4.75a1.5 1.5 0 0 0-1.5 1.5v9.5a1.5 1.5 0 0 0 1.5 1.5h6.5a1.5 1.5 0 0 0 1.5-1.5V5.5zM9 1.75V5.5h3.75",
  diff: "M8 2.5v7M4.5 6h7M4.5 13h7",
  undo: "M5.5 3 2.5 6l3 3M2.5 6h7.25a3.5 3.5 0 0 1 0 7H6.5",
  apply: "m10.5 3 3 3-3 3M13.5 6H6.25a3.5 3.5 0 0 0 0 7H9.5",
  rewind: "M2.4 9.5A5.8 5.8 0 1 0 2.7 5.6M2.25 2.5v3.3h3.3M8 5v3.2l2.1 1.3",
  resume: "M4.75 2.9v10.2L13 8z",
  close: "m3.5 3.5 9 9m0-9-9 9",
};

/** @param {{name: keyof typeof PATHS}} props */
export const Icon = ({ name }) =>
  html`<svg viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;

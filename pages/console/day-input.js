// A field for a day, which can be typed in as well as picked from.
import { html, useLayoutEffect, useRef } from "./preact.js";

/** A year passes through 0002, 0020 and 0202 as it is typed. */
const EARLIEST = "2000-01-01";
/** This also holds the year to four digits. */
const LATEST = "9999-12-31";

/** @param {{label: string, day: string, onDay: (day: string) => void}} props */
export function DayInput({ label, day, onDay }) {
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  function showDay() {
    if (field.current) field.current.value = day;
  }
  // Setting the value makes the browser forget the digits typed so far.
  useLayoutEffect(() => void (document.activeElement !== field.current && showDay()), [day]);
  /** @param {{target: HTMLInputElement}} event */
  const onChange = ({ target }) => target.validity.valid && onDay(target.value);
  return html`<input
    type="date"
    required
    min=${EARLIEST}
    max=${LATEST}
    aria-label=${label}
    ref=${field}
    onChange=${onChange}
    onBlur=${showDay}
  />`;
}

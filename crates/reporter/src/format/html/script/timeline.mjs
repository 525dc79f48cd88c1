// The timeline: a canvas, as it may have a bar for each of 100,000 tests. timeline.rs lays it out.

import { STATES, duration, lanes, tests } from "./data.mjs";
import { address, element, find } from "./dom.mjs";

/** @import { Test } from "./data.mjs" */
/**
 * @typedef {{test: Test, attempt: number, state: string, start: number, ms: number, track: number, lane: string}} Bar
 */

// In pixels. Tracks get thinner to keep the chart to its height.
const CHART_HEIGHT = 400;
const TRACK_HEIGHT = { least: 4, most: 24, labelled: 14 };
const LEAST_FAILURE_WIDTH = 3;
/** How far from a failure the pointer may be, and still choose it over a pass. */
const REACH = 4;

/** @param {Bar} bar */
const hasFailed = (bar) => STATES[bar.state].ink === "bad";

/** The bar with the least distance. @param {Bar[]} bars @param {(bar: Bar) => number} distance */
const nearest = (bars, distance) => bars.reduce((best, bar) => (distance(bar) < distance(best) ? bar : best), bars[0]);

export class Timeline {
  /** @type {Bar[][]} */
  #tracks = [];
  /** @type {Bar | undefined} */
  #current;

  /** @param {HTMLElement} section */
  constructor(section) {
    const count = lanes.reduce((sum, lane) => sum + lane.tracks.length, 0);
    this.trackHeight = Math.max(TRACK_HEIGHT.least, Math.min(Math.floor(CHART_HEIGHT / count), TRACK_HEIGHT.most));
    for (const { name: lane, tracks } of lanes) {
      for (const bars of tracks) {
        const track = this.#tracks.length;
        /** @param {(typeof bars)[number]} data */
        const toBar = ([row, attempt, state, start, ms]) => ({ test: tests[row], attempt, state, start, ms });
        this.#tracks.push(bars.map((data) => ({ ...toBar(data), track, lane })));
      }
      const height = tracks.length * this.trackHeight;
      const label = element("li", "", height >= TRACK_HEIGHT.labelled ? lane : "");
      label.style.height = `${height}px`;
      find("ol", section).append(label);
    }
    this.bars = this.#tracks.flat().sort((a, b) => a.start - b.start);
    this.end = this.bars.reduce((latest, bar) => Math.max(latest, bar.start + bar.ms), 1);
    find(".axis :nth-child(2)", section).textContent = duration(this.end / 2);
    find(".axis :nth-child(3)", section).textContent = duration(this.end);

    this.readout = find("output", section);
    this.cursor = find(".chart", section).appendChild(element("i", "cursor"));
    /** @type {HTMLCanvasElement} */
    const canvas = (this.canvas = find("canvas", section));
    canvas.style.height = `${count * this.trackHeight}px`;
    canvas.onmousemove = (event) => this.#choose(this.#barAt(event));
    canvas.onclick = (event) => this.#open(this.#barAt(event));
    canvas.onfocus = () => this.#choose(this.#current ?? this.bars[0]);
    canvas.onkeydown = (event) => this.#press(event);
    new ResizeObserver(() => this.#draw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#draw();
  }

  /** Its left edge and its width, on a canvas of this width. @param {Bar} bar @param {number} room */
  #span(bar, room) {
    const scale = (room - LEAST_FAILURE_WIDTH) / this.end;
    return [bar.start * scale, Math.max(bar.ms * scale - 1, hasFailed(bar) ? LEAST_FAILURE_WIDTH : 1)];
  }

  #draw() {
    const { canvas, trackHeight } = this;
    const { clientWidth, clientHeight } = canvas;
    Object.assign(canvas, { width: clientWidth * devicePixelRatio, height: clientHeight * devicePixelRatio });
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    // Failures are drawn last, so that no pass hides one, and taller, so that colour is not their only sign.
    for (const ink of ["dim", "good", "warn", "bad"]) {
      pen.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${ink}`);
      const margin = ink === "bad" ? 1 : Math.ceil(trackHeight / 5);
      for (const bar of this.bars.filter((bar) => STATES[bar.state].ink === ink)) {
        const [left, width] = this.#span(bar, clientWidth);
        pen.fillRect(left, bar.track * trackHeight + margin, width, trackHeight - 2 * margin);
      }
    }
    this.#choose(this.#current);
  }

  /** @param {MouseEvent} event @returns {Bar | undefined} */
  #barAt({ offsetX, offsetY }) {
    const room = this.canvas.clientWidth;
    /** @param {Bar} bar */
    const distance = (bar) => {
      const [left, width] = this.#span(bar, room);
      return Math.max(left - offsetX, offsetX - left - width, 0);
    };
    const near = (this.#tracks[Math.floor(offsetY / this.trackHeight)] ?? []).filter((bar) => distance(bar) <= REACH);
    const kinds = [near.filter(hasFailed), near.filter((bar) => bar.test.card), near];
    return nearest(kinds.find((bars) => bars.length > 0) ?? [], distance);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const bar = this.#current ?? this.bars[0];
    const track = this.#tracks[bar.track];
    /** @param {number} step */
    const across = (step) => nearest(this.#tracks[bar.track + step] ?? [], ({ start }) => Math.abs(start - bar.start));
    /** @type {Record<string, () => Bar | undefined>} */
    const moves = {
      arrowleft: () => track[track.indexOf(bar) - 1],
      arrowright: () => track[track.indexOf(bar) + 1],
      arrowup: () => across(-1),
      arrowdown: () => across(1),
      home: () => track[0],
      end: () => track.at(-1),
      f: () => this.bars.slice(this.bars.indexOf(bar) + 1).find(hasFailed) ?? this.bars.find(hasFailed),
    };
    const move = moves[event.key.toLowerCase()];
    if (move) this.#choose(move() ?? bar);
    else if (event.key === "Enter") this.#open(bar);
    else return;
    event.preventDefault();
  }

  /** @param {Bar | undefined} bar */
  #choose(bar) {
    this.#current = bar;
    this.cursor.hidden = !bar;
    if (!bar) return this.readout.replaceChildren();
    const { badge, ink } = STATES[bar.state];
    const facts = [bar.attempt > 0 && `try ${bar.attempt}`, duration(bar.ms), bar.lane].filter(Boolean).join(" · ");
    this.readout.replaceChildren(element("b", ink, badge), " ", element("code", "", bar.test.id), ` · ${facts}`);
    const [left, width] = this.#span(bar, this.canvas.clientWidth);
    const height = this.trackHeight;
    const box = { left: this.canvas.offsetLeft + left, top: bar.track * height, width, height };
    for (const [side, pixels] of Object.entries(box)) this.cursor.style[side] = `${pixels}px`;
  }

  /** @param {Bar | undefined} bar */
  #open(bar) {
    if (bar) location.assign(address({ test: bar.test.key }));
  }
}

// What stays in a REPL's runtime, on Node or in a browser: the calls that the runner makes there.
// It is evaluated as text, and has no `require`.

'use strict';

/** @typedef {ReturnType<typeof import('./live.cjs').start>} Run */

/**
 * Returns the function that answers a call.
 * @param {Record<string, string>} sources The other modules.
 * @param {import('./runtime.cjs').Runtime} [nbb]
 */
module.exports = (sources, nbb) => {
  /** @param {string} name */
  const compile = name => new Function('module', 'require', `${sources[name]}\n//# sourceURL=verdikt-probe/${name}`);
  const modules = new Map(Object.keys(sources).map(name => [`./${name}`, compile(name)]));

  /**
   * Each run gets modules of its own, so that one which was given up cannot disturb the next.
   * @returns {typeof import('./live.cjs')}
   */
  function instantiate() {
    const loaded = new Map();
    /** @param {string} path */
    function load(path) {
      if (!loaded.has(path)) modules.get(path)?.(loaded.set(path, {}).get(path), load);
      return loaded.get(path).exports;
    }
    const live = load('./live.cjs');
    live.use(nbb);
    return live;
  }

  const { runtime } = instantiate();
  /** @type {Map<string, string>} The digest of each namespace's file, at the last run that needed it. */
  const digests = new Map();
  /** @type {Map<string, Run>} */
  const runs = new Map();

  /** @type {Record<string, (data: any) => string>} */
  const calls = {
    survey({ names }) {
      const loaded = /** @type {string[]} */ (names).filter(ns => runtime.isLoaded(ns));
      return JSON.stringify(Object.fromEntries(loaded.map(ns => [ns, { digest: digests.get(ns) }])));
    },
    unload({ ns }) {
      digests.set(ns, '');
      runtime.unload(ns);
      return 'unloaded';
    },
    start(settings) {
      if (!runs.has(settings.id)) {
        if ([...runs.values()].some(run => !run.isDone())) return 'busy';
        for (const [id, run] of runs) if (run.isForgotten()) runs.delete(id);
        runs.set(settings.id, instantiate().start(settings, digests));
      }
      return calls.poll(settings);
    },
    poll: ({ id, received = 0, reply }) => runs.get(id)?.poll(received, reply) ?? 'lost',
    stop({ id }) {
      runs.get(id)?.stop();
      return 'stopped';
    },
  };

  const escape = (/** @type {string} */ unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  // nbb's server miscounts what is not ASCII.
  return (/** @type {string} */ name, /** @type {string} */ data) =>
    calls[name](JSON.parse(data)).replace(/[^\n -~]/g, escape);
};

// Runs the posted source in a worker that is loaded for this request. A `name` keeps the worker
// for later requests, which is how the benchmark shows that it can tell a used isolate.
export default {
  async fetch(request, env) {
    const { source, parameters, name = null } = await request.json();
    const worker = env.LOADER.get(name, () => ({
      compatibilityDate: "2025-06-01",
      mainModule: "function.js",
      modules: {
        "function.js": `
          async function run(parameters) { ${source} }
          export default { fetch: async (request) => Response.json(await run(await request.json())) };`,
      },
      globalOutbound: null,
    }));
    const body = JSON.stringify(parameters);
    const answer = await worker.getEntrypoint().fetch("http://function/", { method: "POST", body });
    return new Response(await answer.text());
  },
};

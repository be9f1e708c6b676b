// A service plugin: PI_PLUGINS=./examples/weather.mjs pier run "Do I need a coat in Oslo?"

/** @type {import("pier-agent").Plugin} */
export default (ctx) => ({
  name: "weather",
  tools: [
    {
      name: "weather_now",
      description: "Tells the current weather in a city",
      parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
      replay: "safe",
      async execute({ city }, _api, { abortSignal }) {
        const root = ctx.env.WEATHER_URL ?? "https://wttr.in";
        const response = await fetch(`${root}/${encodeURIComponent(city)}?format=3`, { signal: abortSignal });
        if (!response.ok) throw new Error(`The weather service answered ${response.status}`);
        return { output: [{ type: "text", text: await response.text() }] };
      },
    },
  ],
  sections: [{ key: "weather", render: () => "Call weather_now before you say anything about the weather." }],
});

// What the embedded engine provides of Node. The build reads this, for the guest and for the choice of engine.
//
// `files` are in `lazy/`, and their exports are the members. A module that is a function is the default export of
// `whole`, and `has` lists its members. `lacks` lists what Node has besides; a leading dot marks what is not a function.
// `linux` lists members that are lacking on other systems. See provided.d.ts for the other fields.

const ASSERT_LACKS = "partialDeepStrictEqual Assert";
const FS_LACKS = "glob lchmod statfs";
const WEB_STREAMS = ["web/streams.js", "web/text-streams.ts"];

export const modules = {
  assert: {
    whole: "node/assert.ts",
    has: `AssertionError ok fail equal notEqual deepEqual notDeepEqual deepStrictEqual notDeepStrictEqual strictEqual
      notStrictEqual match doesNotMatch throws rejects doesNotThrow doesNotReject ifError strict`,
    lacks: ASSERT_LACKS,
  },
  "assert/strict": { member: ["assert", "strict"], lacks: ASSERT_LACKS },
  buffer: { files: ["node/buffer/index.ts"], lacks: "transcode resolveObjectURL .INSPECT_MAX_BYTES" },
  child_process: {
    files: ["node/child-process/spawn.ts", "node/child-process/exec.ts", "node/child-process/sync.ts"],
    lacks: "fork",
    owned: true,
  },
  constants: { whole: "node/constants.ts" },
  crypto: {
    files: ["node/hash.ts", "node/random.ts"],
    lacks: `argon2 argon2Sync checkPrime checkPrimeSync createCipheriv createDecipheriv createDiffieHellman
      createDiffieHellmanGroup createECDH createMac createPrivateKey createPublicKey createSecretKey createSign
      createVerify diffieHellman generatePrime generatePrimeSync getCiphers getCipherInfo getCurves getDiffieHellman
      getHashes getMacs hkdf hkdfSync parsePKCS12 pbkdf2 pbkdf2Sync generateKeyPair generateKeyPairSync generateKey
      generateKeySync privateDecrypt privateEncrypt publicDecrypt publicEncrypt randomUUIDv7 scrypt scryptSync sign
      setEngine getFips setFips verify encapsulate decapsulate Certificate Cipheriv Decipheriv DiffieHellman
      DiffieHellmanGroup ECDH Hash Hmac KeyObject Sign Verify X509Certificate secureHeapUsed .constants`,
  },
  events: {
    whole: "node/events.js",
    has: `EventEmitter addAbortListener once on getEventListeners getMaxListeners listenerCount setMaxListeners
      defaultMaxListeners init captureRejectionSymbol usingDomains`,
    lacks: "EventEmitterAsyncResource .captureRejections .errorMonitor",
  },
  fs: {
    files: [
      "node/fs/entries.ts",
      "node/fs/contents.ts",
      "node/fs/trees.ts",
      "node/fs/callbacks.ts",
      "node/fs/streams.ts",
      "node/fs/watch.ts",
      "node/fs/index.ts",
    ],
    lacks: `${FS_LACKS} globSync lchmodSync statfsSync mkdtempDisposableSync openAsBlob openAsBlobSync Utf8Stream`,
    submodule: "promises",
    linux: "watch",
    owned: true,
  },
  "fs/promises": { files: ["node/fs/promises.ts"], lacks: `${FS_LACKS} mkdtempDisposable watch`, owned: true },
  module: {
    whole: "node/module.ts",
    has: "Module createRequire builtinModules isBuiltin",
    lacks: `.globalPaths syncBuiltinESMExports registerHooks runMain register .constants enableCompileCache
      findPackageJSON flushCompileCache getCompileCacheDir stripTypeScriptTypes findSourceMap SourceMap
      getSourceMapsSupport setSourceMapsSupport _load _resolveFilename _nodeModulePaths ._extensions ._cache`,
    owned: true,
  },
  os: {
    files: ["node/os.ts"],
    lacks: "getPriority setPriority networkInterfaces",
    linux: "cpus freemem totalmem loadavg uptime",
    owned: true,
  },
  path: { files: ["node/path.js"], lacks: "matchesGlob" },
  "path/posix": { member: ["path", "posix"] },
  "path/win32": { member: ["path", "win32"], lacks: "matchesGlob" },
  perf_hooks: {
    files: ["node/perf-hooks.ts"],
    lacks: `Performance PerformanceEntry PerformanceMark PerformanceMeasure PerformanceObserver
      PerformanceObserverEntryList PerformanceResourceTiming monitorEventLoopDelay eventLoopUtilization timerify
      createHistogram createSlidingWindowHistogram importHistogram .constants`,
  },
  process: {
    has: `arch argv argv0 cwd domain emitWarning env execArgv execPath exit exitCode getBuiltinModule getegid geteuid getgid
      getuid hrtime kill nextTick pid platform ppid release stderr stdin stdout title uptime version versions`,
    lacks: `abort addUncaughtExceptionCaptureCallback .allowedNodeEnvironmentFlags availableMemory binding chdir .config
      constrainedMemory cpuUsage .debugPort dlopen execve .features .finalization getActiveResourcesInfo getgroups
      hasUncaughtExceptionCaptureCallback initgroups loadEnvFile memoryUsage .moduleLoadList openStdin reallyExit ref
      .report resourceUsage setegid seteuid setgid setgroups setSourceMapsEnabled setuid
      setUncaughtExceptionCaptureCallback .sourceMapsEnabled threadCpuUsage umask unref`,
  },
  querystring: { files: ["node/querystring.js"] },
  readline: {
    files: ["node/readline.ts"],
    submodule: "promises",
    lacks: "clearLine clearScreenDown cursorTo emitKeypressEvents moveCursor",
  },
  "readline/promises": { files: ["node/readline-promises.ts"], lacks: "Readline" },
  stream: {
    whole: "node/stream.js",
    has: `Stream Readable Writable Duplex Transform PassThrough pipeline finished compose addAbortSignal destroy promises
      isDestroyed isDisturbed isErrored isReadable isWritable getDefaultHighWaterMark setDefaultHighWaterMark`,
    lacks: "duplexPair",
  },
  "stream/promises": { files: ["node/stream-promises.ts"] },
  "stream/web": { files: WEB_STREAMS, lacks: "ReadableStreamTee CompressionStream DecompressionStream" },
  string_decoder: { files: ["node/string-decoder.ts"] },
  timers: { files: ["node/timers.ts"], submodule: "promises", owned: true },
  "timers/promises": { files: ["node/timers-promises.ts"], owned: true },
  tty: { files: ["node/tty.ts"], lacks: "ReadStream WriteStream" },
  url: { files: ["node/url.ts", "node/url-legacy.js", "web/url.ts"], lacks: "URLPattern fileURLToPathBuffer" },
  util: {
    files: ["node/util/index.ts", "node/util/inspect.js", "node/util/parse-args.js", "web/text.ts"],
    submodule: "types",
    lacks: `convertProcessSignalToExitCode getCallSites getSystemErrorMap markPromiseAsHandled transferableAbortSignal
      transferableAbortController parseEnv MIMEType MIMEParams diff debounce throttle setTraceSigInt`,
  },
  "util/types": {
    files: ["node/util/types.ts"],
    lacks: "isExternal isProxy isModuleNamespaceObject isKeyObject isCryptoKey",
  },
};

export const globals = {
  files: [
    "console.ts",
    "node/buffer/buffer.ts",
    "intl/index.ts",
    "web/abort.ts",
    "web/blob.ts",
    "web/clone.js",
    "web/crypto.ts",
    "web/events.ts",
    "web/fetch.ts",
    "web/form-data.ts",
    "web/headers.ts",
    "web/messages.ts",
    "web/text.ts",
    "web/url.ts",
    ...WEB_STREAMS,
  ],
  has: `atob btoa clearImmediate clearInterval clearTimeout DOMException global performance process
    queueMicrotask setImmediate setInterval setTimeout`,
  lacks: `BroadcastChannel CloseEvent CompressionStream Crypto CryptoKey DecompressionStream ErrorEvent localStorage
    MessageChannel MessageEvent MessagePort Navigator navigator Performance PerformanceEntry PerformanceMark
    PerformanceMeasure PerformanceObserver PerformanceObserverEntryList PerformanceResourceTiming QuotaExceededError
    sessionStorage Storage SubtleCrypto Temporal URLPattern WebAssembly WebSocket`,
};

/** The members of globals that Pier has only in part. */
export const members = {
  process: modules.process,
  Intl: {
    has: "Segmenter",
    lacks: `getCanonicalLocales supportedValuesOf DateTimeFormat NumberFormat Collator PluralRules RelativeTimeFormat
      ListFormat Locale DisplayNames DurationFormat`,
  },
  crypto: { has: "getRandomValues randomUUID subtle" },
  "crypto.subtle": {
    has: "digest",
    lacks: `encrypt decrypt sign verify generateKey deriveKey deriveBits importKey exportKey wrapKey unwrapKey
      getPublicKey encapsulateBits encapsulateKey decapsulateBits decapsulateKey`,
  },
  performance: {
    has: "now timeOrigin",
    lacks: `clearMarks clearMeasures clearResourceTimings getEntries getEntriesByName getEntriesByType mark measure
      setResourceTimingBufferSize toJSON .onresourcetimingbufferfull addEventListener removeEventListener dispatchEvent`,
  },
};

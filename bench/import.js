// Prints how many milliseconds a fresh process takes to import one module.
const start = performance.now();
await import(process.argv[2]);
console.log(performance.now() - start);

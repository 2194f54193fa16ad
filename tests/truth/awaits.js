// awaits.py's service on Node.      awaits.js STATE PORT UPSTREAM_PORT [express] [fetch] [PATH]
const fs = require("fs"), http = require("http");
const [state, port, upstream] = process.argv.slice(2);
const file = fs.openSync(state), shorter = Buffer.alloc(1), agent = new http.Agent({ keepAlive: true });
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const left = (amount) => (amount * (100 - shorter[0])) / 100;
let lock = Promise.resolve();
setInterval(() => fs.readSync(file, shorter, 0, 1, 0), 100);

async function get(path) {
  const url = `http://127.0.0.1:${upstream}${path}`;
  if (process.argv.includes("fetch")) await (await fetch(url)).text();
  else await new Promise((done) => http.get(url, { agent }, (reply) => reply.resume().on("end", done)));
}

async function ask_price() {
  await get("/slow");
}

async function ask_stock() {
  await get("/fast");
}

async function back_off() {
  await sleep(left(20));
}

async function settle() {
  await sleep(5);
}

function render() {
  let sum = 0;
  for (let i = 0; i < 50000; i++) sum = (sum + i * i) % 1009;
  return sum;
}

function crunch() {
  let sum = 0;
  for (let i = 0, count = left(500000); i < count; i++) sum = (sum + i * i) % 1009;
  return sum;
}

async function page(path) {
  if (path === "/call") {
    await ask_price();
  } else if (path === "/calls") {
    await ask_stock();
    await ask_price();
  } else if (path === "/timer") {
    await back_off();
  } else if (path === "/timers") {
    await settle();
    await back_off();
  } else if (path === "/both") {
    await back_off();
    await ask_stock();
  } else if (path === "/lock") {
    await (lock = lock.then(back_off));
  } else if (path === "/crunch") {
    await ask_stock();
    return crunch() + render();
  }
  return render();
}

async function handle(request, reply) {
  reply.end(`${await page(request.url)}`);
}

async function work(path) {
  for (;;) {
    await page(path);
    fs.writeSync(1, ".");
  }
}

if (process.argv.at(-1).startsWith("/")) for (let i = 0; i < 8; i++) work(process.argv.at(-1));
else http.createServer(process.argv.includes("express") ? require("express")().get("/:path", handle) : handle).listen(port, "127.0.0.1");

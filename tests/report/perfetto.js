// Usage: node perfetto.js PERFETTO_FOLDER TIMELINE RESULTS
// Stands in for the browser worker that the trace processor expects, and speaks its RPC protocol.
"use strict";
const assert = require("node:assert");
const fs = require("node:fs");
const vm = require("node:vm");

const [folder, timeline, resultsFile] = process.argv.slice(2);
const [APPEND_DATA, END_DATA, QUERY] = [1, 2, 3];

function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)];
}

const field = (number, bytes) => Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);

async function startProcessor() {
  const worker = {
    console: { log() {}, warn() {} }, TextDecoder, performance, setTimeout, crypto, importScripts() {},
    location: { href: "worker" },
    XMLHttpRequest: class {
      open() {}
      send() { this.response = fs.readFileSync(`${folder}/trace_processor.wasm`); }
    },
  };
  worker.self = worker;
  vm.runInNewContext(fs.readFileSync(`${folder}/engine_bundle.js`, "utf8"), worker);
  await new Promise((resume) => setTimeout(resume, 0));
  const replies = [];
  const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
  worker.onmessage({ data: port });
  const Bytes = vm.runInContext("Uint8Array", worker);
  return (method, argument = Buffer.alloc(0)) => {
    port.onmessage({ data: new Bytes(field(1, Buffer.concat([Buffer.from([2 * 8, method]), argument]))) });
    return Buffer.concat(replies.splice(0)).toString();
  };
}

startProcessor().then((call) => {
  call(APPEND_DATA, field(101, fs.readFileSync(timeline)));
  call(END_DATA);
  const ask = (sql) => {
    const reply = call(QUERY, field(103, field(1, Buffer.from(`select '<' || '<' || (${sql}) || '>>' as answer`))));
    return Number((reply.match(/<<(.*?)>>/) ?? assert.fail(reply))[1]);
  };
  const near = (actual, expected, slack) => assert(Math.abs(actual - expected) <= slack, `${actual}, not ${expected}`);
  const run = JSON.parse(fs.readFileSync(resultsFile)).runs[0];
  const written = JSON.parse(fs.readFileSync(timeline)).traceEvents;
  const arrows = (name) => ask(`select count(*) from flow join slice on slice.id = slice_out where name = '${name}'`);

  assert.equal(ask("select total(value) from stats where severity != 'info'"), 0);
  assert.equal(ask("select count(*) from slice"), written.filter((event) => event.ph === "X").length);
  assert.equal(ask("select count(*) from slice where depth > 0 and category != 'arrow'"), 0);
  assert.equal(ask("select count(*) from thread where name glob 'CPU *'"), run.cpus);
  assert.equal(arrows("IPI"), run.ipis);
  near(arrows("hand-over"), run.locks.reduce((sum, lock) => sum + lock.contentions, 0), 2 * run.threads);
  for (const lock of run.locks) {
    const holds = `from slice where category = 'hold' and name = '${lock.name}'`;
    assert.equal(ask(`select count(*) ${holds}`), lock.acquisitions);
    near(ask(`select total(dur) ${holds}`), lock.hold.total, 3 * Math.sqrt(lock.acquisitions)); // each is whole nanoseconds
  }
  for (const activity of ["work", "spin", "overhead"]) {
    near(ask(`select total(dur) from slice where category = '${activity}'`), run.cpu_time[activity], run.cpu_time[activity] / 1000);
  }
  console.log(`${ask("select count(*) from slice")} slices and ${ask("select count(*) from flow")} arrows`);
});

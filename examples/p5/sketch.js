// A glow that follows the audience. Serve this folder from localhost: python3 -m http.server -b 127.0.0.1
// To open it as a file or in an online editor, copy the address with a token from the daemon's page.
const FEED = "ws://127.0.0.1:8420/feed?space=main";
const WAITING = location.hostname
  ? "Waiting for the daemon"
  : "Waiting. As a file, this needs a token in FEED";
const COLOURS = { Idle: "#445", Exploratory: "#3bf", Engaged: "#4e9", Active: "#f83" };

let reading = null;
let x = 0.5;

function connect() {
  const socket = new WebSocket(FEED);
  socket.onmessage = (message) => (reading = JSON.parse(message.data));
  socket.onclose = () => {
    reading = null;
    setTimeout(connect, 1000);
  };
}

function setup() {
  createCanvas(windowWidth, windowHeight);
  noStroke();
  textSize(24);
  connect();
}

function draw() {
  background(0, 60);
  fill(255);
  text(reading ? reading.state : WAITING, 20, 40);
  if (!reading) return;
  x = lerp(x, reading.x ?? 0.5, 0.1);
  fill(COLOURS[reading.state] ?? "#c9f");
  circle(x * width, height / 2, 60 + 150 * reading.presence + 300 * reading.motion);
}

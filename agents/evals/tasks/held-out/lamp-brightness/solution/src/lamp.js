const DEFAULT_BRIGHTNESS = 80;

function createLamp(room, options = {}) {
  return { room, brightness: options.brightness ?? DEFAULT_BRIGHTNESS };
}

function dim(lamp, step) {
  return { ...lamp, brightness: Math.max(0, lamp.brightness - step) };
}

module.exports = { createLamp, dim };

#pragma once

struct Particle {
  float position, speed;
};

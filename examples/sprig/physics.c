// The C half of bounce.sprig. Any compiler may compile it.
#include <stdint.h>

struct vector { float x, y; };
struct tally { char mark; long steps; };
struct ball { struct vector place, speed; int16_t bounces; struct tally log; };

struct vector scale(struct vector it, double by);

struct tally counted(struct tally tally, int steps) {
    tally.steps += steps;
    return tally;
}

struct ball advance(struct ball ball, struct vector gravity) {
    struct vector gain = scale(gravity, 0.5);
    ball.speed.x += gain.x, ball.speed.y += gain.y;
    ball.place.x += ball.speed.x, ball.place.y += ball.speed.y;
    ball.log = counted(ball.log, 1);
    return ball;
}

int report(struct ball ball) {
    return !(ball.log.mark == 'b' && ball.log.steps == 300 + 22 && ball.place.x == 1.5f * 22 && ball.place.y == 0);
}

/* Drives an ideal arm, which is always where it was told to be, to a goal.
 *
 *   pg-arm export POLICY --format c --out generated
 *   cc -O2 -Igenerated examples/main.c generated/policy.c -lm -o reach
 *   ./reach X Y Z [QX QY QZ QW]
 *
 * It prints the joints' names, and then each tick's targets. It ends with the status 0 once the
 * tool has stayed at the goal for half a second, 3 if it does not get there, and 1 on bad input.
 */
#include <stdio.h>
#include <stdlib.h>

#include "policy.h"

enum { MAX_TICKS = 10 * PG_ARM_CONTROL_HZ, HELD_TICKS = PG_ARM_CONTROL_HZ / 2 };

static pg_arm_controller controller; /* Static, as it is too large for a small stack. */

static int read_numbers(char **words, float *numbers, int count) {
  for (int i = 0; i < count; i++) {
    char *end;
    numbers[i] = strtof(words[i], &end);
    if (end == words[i] || *end) return 0;
  }
  return 1;
}

static int read_goal(int count, char **words, pg_arm_inputs *inputs) {
#ifdef PG_ARM_HAS_SHAPES /* An orientation of zeros then means any. The scene here is empty. */
  if (count == 3) return read_numbers(words, inputs->goal_position, 3);
#endif
#ifdef PG_ARM_HAS_GOAL_ORIENTATION
  if (count != 7 || !read_numbers(words + 3, inputs->goal_orientation, 4)) return 0;
#else
  if (count != 3) return 0;
#endif
  return read_numbers(words, inputs->goal_position, 3);
}

int main(int argc, char **argv) {
  pg_arm_inputs inputs = {0};
  if (!read_goal(argc - 1, argv + 1, &inputs)) {
    fprintf(stderr, "Give X Y Z, and then QX QY QZ QW if the policy takes an orientation.\n");
    return 1;
  }
  for (int joint = 0; joint < PG_ARM_JOINTS; joint++) {
    inputs.joint_position[joint] = (float)pg_arm_home[joint];
    printf("%s%c", pg_arm_joint_names[joint], joint + 1 < PG_ARM_JOINTS ? ' ' : '\n');
  }

  pg_arm_reset(&controller);
  for (int tick = 0, held = 0; tick < MAX_TICKS && !controller.state[PG_ARM_BLOCKED]; tick++) {
    /* On a real arm, wait for the tick here, and read the encoders into inputs.joint_position. */
    float target[PG_ARM_JOINTS];
    const pg_arm_status status = pg_arm_step(&controller, &inputs, target);
    if (status != PG_ARM_OK) {
      fprintf(stderr, "The input was refused, with the status %d of policy.h.\n", (int)status);
      return 1;
    }
    for (int joint = 0; joint < PG_ARM_JOINTS; joint++) {
      inputs.joint_position[joint] = target[joint]; /* On a real arm, send it to the servo. */
      printf("%.9g%c", target[joint], joint + 1 < PG_ARM_JOINTS ? ' ' : '\n');
    }
    held = controller.state[PG_ARM_ERROR] <= PG_ARM_TOLERANCE ? held + 1 : 0;
    if (held > HELD_TICKS) return 0;
  }
  fprintf(stderr, "The tool is %.1f mm from the goal.\n", 1000 * controller.state[PG_ARM_ERROR]);
  return 3;
}

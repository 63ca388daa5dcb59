// board ELF CYCLES INPUT: an ATmega328P at 16 MHz, on libsimavr. Sends INPUT to its UART, and writes on the standard
// error what the UART sends, and the time of each change of the pin PB5, to the nearest millisecond.
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>
#include <stdlib.h>

enum { CYCLES_PER_MILLISECOND = 16000 };

static void on_byte(avr_irq_t *irq, uint32_t byte, void *unused) { fputc(byte, stderr); }

static void on_pin(avr_irq_t *irq, uint32_t level, void *avr) {
    if (level != irq->value) fprintf(stderr, "%u at %d; ", level, (int)(((avr_t *)avr)->cycle / (double)CYCLES_PER_MILLISECOND + 0.5));
}

static void without_waiting(avr_t *avr, avr_cycle_count_t cycles) {}

static void without_logging(avr_t *avr, int level, const char *format, va_list arguments) {}

int main(int count, char **words) {
    static elf_firmware_t firmware;
    avr_global_logger_set(without_logging);
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    if (count < 3 || !avr || elf_read_firmware(words[1], &firmware)) return 2;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr->frequency = 1000 * CYCLES_PER_MILLISECOND;
    avr->sleep = without_waiting;
    uint32_t no_flags = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, NULL);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), 5), on_pin, avr);

    const char *input = count > 3 ? words[3] : "";
    for (avr_cycle_count_t end = atol(words[2]), next = 2 * CYCLES_PER_MILLISECOND; avr->cycle < end;) {
        if (*input && avr->cycle > next) {
            avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), *input++);
            next += 2 * CYCLES_PER_MILLISECOND;
        }
        int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed) return 1;
    }
    return 0;
}

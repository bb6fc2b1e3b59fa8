BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := glib-2.0 libzmq jansson uuid libcrypto libxxhash
COMMON_FLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Iinclude -Isrc -I. -MMD -MP
PACKAGE_CFLAGS := $(shell pkg-config --cflags $(PACKAGES))
PACKAGE_LIBS := $(shell pkg-config --libs $(PACKAGES)) -lm
HELPERS := $(BUILD)/lib/cucell

ENGINE_SOURCES := $(wildcard $(patsubst %,src/%/*.c,base cell toolchain build run report engine))
PROGRAM_SOURCES := $(ENGINE_SOURCES) $(wildcard kernel/*.c src/cli/*.c)
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
# These run inside or beside other programs: libc only, and never with sanitizers.
bare_objects = $(patsubst %.c,$(BUILD)/bare/%.o,$(1))

all: $(BUILD)/bin/cucell $(addprefix $(HELPERS)/,cucell-janitor cucell-runner cucell-relay \
	libcucell-shim.so libcucell-runtime.so include/cucell/display.h)

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(PACKAGE_CFLAGS) $(CFLAGS) $(SANITIZE) -c $< -o $@

$(BUILD)/bare/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -c $< -o $@

$(BUILD)/bin/cucell: $(call objects,$(PROGRAM_SOURCES))
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $(LDFLAGS) $^ $(PACKAGE_LIBS) -o $@

$(HELPERS)/cucell-janitor: $(call bare_objects,src/helpers/janitor.c src/base/sweep.c)
$(HELPERS)/cucell-runner: $(call bare_objects,src/helpers/runner.c src/base/packet.c)
$(HELPERS)/cucell-relay: $(call bare_objects,src/helpers/relay.c src/base/procfs.c)
$(HELPERS)/libcucell-shim.so: $(call bare_objects,$(wildcard src/shim/*.c) src/base/packet.c)
$(HELPERS)/libcucell-runtime.so: $(call bare_objects,$(wildcard src/runtime/*.c))

$(HELPERS)/cucell-%:
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -o $@

$(HELPERS)/%.so:
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -Wl,-z,defs,-soname,$(@F) $^ -o $@

$(HELPERS)/include/%.h: include/%.h
	install -D -m 644 $< $@

-include $(shell find $(BUILD)/objects $(BUILD)/bare -name '*.d' 2>/dev/null)

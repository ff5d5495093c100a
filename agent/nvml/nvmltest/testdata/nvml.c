// A stand-in for NVIDIA's management library, for tests.
//
// Every call reads its answer afresh from the file "machine" beside the library.
// A line of that file is "GPU KEY VALUE", with -1 for the machine as a whole.
// A reading that has no line is not supported. A KEY that is a function's name
// without its version, or "*" for all functions, holds a fault to play instead.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	HANG = -1, CRASH = -2,
	SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4,
	INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9, GPU_IS_LOST = 15, RESET_REQUIRED = 16,
	LIB_RM_VERSION_MISMATCH = 18, ARGUMENT_VERSION_MISMATCH = 25,
};
enum { MACHINE = -1, MAX_GPUS = 64, MAX_VALUE = 1 << 16 };

typedef unsigned long long u64;
typedef struct { unsigned gpu, memory; } utilization;
typedef struct { u64 total, free, used; } memory_v1;
typedef struct { unsigned version; u64 total, reserved, free, used; } memory_v2;
typedef struct { unsigned pid; u64 memory; } process_v1;
typedef struct { unsigned pid; u64 memory; unsigned gpu_instance, compute_instance; } process_v2;

// A device's handle is the address of its place here.
typedef const char *device;
static const char devices[MAX_GPUS];

// Once the start has failed it goes on failing in this process, as the real library's can.
static int started, start_failure;

// lookup returns NULL for a key that has no line. The next call overwrites the value.
static const char *lookup(int gpu, const char *key) {
	static char line[MAX_VALUE];
	char path[PATH_MAX], prefix[128];
	Dl_info self;
	if (!dladdr(devices, &self)) abort();
	snprintf(path, sizeof path, "%.*s/machine", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
	FILE *file = fopen(path, "re");
	if (!file) abort();

	const char *value = NULL;
	int length = snprintf(prefix, sizeof prefix, "%d %s ", gpu, key);
	while (!value && fgets(line, sizeof line, file)) {
		line[strcspn(line, "\n")] = 0;
		if (strncmp(line, prefix, length) == 0) value = line + length;
	}
	fclose(file);
	return value;
}

// fault plays what the file holds for a call. A hang lasts until the file changes.
static int fault(int gpu, const char *function) {
	for (;;) {
		const char *value = lookup(gpu, function);
		if (!value) value = lookup(gpu, "*");
		int code = value ? atoi(value) : SUCCESS;
		if (code == CRASH) abort();
		if (code != HANG) return code;
		usleep(10000);
	}
}

// answer does what all calls share, and finds the value of key.
static int answer(int gpu, const char *function, const char *key, const char **value) {
	if (!started) return UNINITIALIZED;
	int code = fault(MACHINE, function);
	if (code == SUCCESS && gpu != MACHINE) code = fault(gpu, function);
	if (code != SUCCESS) return code;
	return (*value = lookup(gpu, key)) ? SUCCESS : NOT_SUPPORTED;
}

#define ANSWER(gpu, function, key) \
	const char *value; \
	int code = answer(gpu, function, key, &value); \
	if (code != SUCCESS) return code

static int text(int gpu, const char *function, const char *key, char *out, unsigned size) {
	ANSWER(gpu, function, key);
	return (unsigned)snprintf(out, size, "%s", value) < size ? SUCCESS : INSUFFICIENT_SIZE;
}

static int number(int gpu, const char *function, const char *key, unsigned *out) {
	ANSWER(gpu, function, key);
	*out = strtoul(value, NULL, 10);
	return SUCCESS;
}

int nvmlInit_v2(void) {
	if (start_failure == SUCCESS) start_failure = fault(MACHINE, "nvmlInit");
	started = start_failure == SUCCESS;
	return start_failure;
}

int nvmlShutdown(void) {
	started = 0;
	return SUCCESS;
}

const char *nvmlErrorString(int code) {
	switch (code) {
	case SUCCESS: return "Success";
	case UNINITIALIZED: return "Uninitialized";
	case INVALID_ARGUMENT: return "Invalid Argument";
	case NOT_SUPPORTED: return "Not Supported";
	case NO_PERMISSION: return "Insufficient Permissions";
	case DRIVER_NOT_LOADED: return "Driver Not Loaded";
	case GPU_IS_LOST: return "GPU is lost";
	case RESET_REQUIRED: return "GPU requires reset";
	case LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
	default: return "Unknown Error";
	}
}

int nvmlSystemGetDriverVersion(char *out, unsigned size) { return text(MACHINE, __func__, "driver", out, size); }
int nvmlSystemGetCudaDriverVersion(unsigned *out) { return number(MACHINE, __func__, "cuda", out); }
int nvmlDeviceGetCount_v2(unsigned *out) { return number(MACHINE, "nvmlDeviceGetCount", "count", out); }
int nvmlDeviceGetUUID(device d, char *out, unsigned size) { return text(d - devices, __func__, "uuid", out, size); }
int nvmlDeviceGetName(device d, char *out, unsigned size) { return text(d - devices, __func__, "name", out, size); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, device *out) {
	if (index >= MAX_GPUS || !lookup(index, "uuid")) return INVALID_ARGUMENT;
	ANSWER(index, "nvmlDeviceGetHandleByIndex", "uuid");
	*out = &devices[index];
	return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(device d, utilization *out) {
	ANSWER(d - devices, __func__, "utilization");
	sscanf(value, "%u %u", &out->gpu, &out->memory);
	return SUCCESS;
}

static int memory(device d, memory_v2 *out) {
	ANSWER(d - devices, "nvmlDeviceGetMemoryInfo", "memory");
	sscanf(value, "%llu %llu %llu", &out->total, &out->reserved, &out->used);
	out->free = out->total - out->reserved - out->used;
	return SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(device d, memory_v2 *out) {
	return out->version == (sizeof *out | 2 << 24) ? memory(d, out) : ARGUMENT_VERSION_MISMATCH;
}

// Version 1 counts what the driver reserves as used.
int nvmlDeviceGetMemoryInfo(device d, memory_v1 *out) {
	memory_v2 m;
	int code = memory(d, &m);
	if (code == SUCCESS) *out = (memory_v1){m.total, m.free, m.used + m.reserved};
	return code;
}

// processes fills whichever of old and new is given from a value of "PID BYTES" pairs.
static int processes(device d, const char *function, const char *key, unsigned *count, process_v1 *old, process_v2 *new) {
	ANSWER(d - devices, function, key);
	unsigned room = *count, pid;
	u64 bytes;
	int length;
	for (*count = 0; sscanf(value, "%u %llu%n", &pid, &bytes, &length) == 2; value += length, ++*count) {
		if (*count < room && old) old[*count] = (process_v1){pid, bytes};
		if (*count < room && new) new[*count] = (process_v2){pid, bytes, UINT_MAX, UINT_MAX};
	}
	return *count <= room ? SUCCESS : INSUFFICIENT_SIZE;
}

#define PROCESS_LIST(name, key) \
	int name(device d, unsigned *n, process_v1 *out) { return processes(d, #name, key, n, out, NULL); } \
	int name##_v2(device d, unsigned *n, process_v2 *out) { return processes(d, #name, key, n, NULL, out); } \
	int name##_v3(device d, unsigned *n, process_v2 *out) { return processes(d, #name, key, n, NULL, out); }

PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses, "compute")
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses, "graphics")
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses, "mps")

#pragma once

#define TROWEL_VERSION "0.1.0"

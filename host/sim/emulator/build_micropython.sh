#!/usr/bin/env bash
# build_micropython.sh FOLDER: builds MicroPython for the Pico from Debian 13's packages, without root.
# It leaves firmware.bin and symbols.txt in FOLDER. This is the stock port less TLS and micropython-lib's
# modules, which Debian's source leaves out.
set -euo pipefail
output=$(realpath "$1")
source "$(dirname "$0")/../fetch_micropython.sh"

apt-get -c apt.conf -qq download pico-sdk-source tinyusb-source
for package in *.deb; do dpkg-deb --extract "$package" root; done
cd source
for library in pico-sdk tinyusb; do
    rm -rf "lib/$library"
    ln -s "$work/root/usr/src/$library" "lib/$library"
done

# Do without what Debian's source lacks.
sed -i -e 's/set(MICROPY_SSL_MBEDTLS ON)//' -e '/mbedtls/d' ports/rp2/CMakeLists.txt
sed -i -E 's/(define MICROPY_(SSL_MBEDTLS|PY_CRYPTOLIB|PY_HASHLIB_SHA1|PY_HASHLIB_MD5) +)\(1\)/\1(0)/' \
    ports/rp2/mpconfigport.h
echo 'freeze("$(PORT_DIR)/modules")' >ports/rp2/boards/manifest.py
touch lib/micropython-lib/README.md
# The SDK links with g++, and uses none of this 300 MB library.
arm-none-eabi-ar rc "$work/libstdc++.a"

make -s -C mpy-cross -j"$jobs" CFLAGS_EXTRA=-O0
cmake -S ports/rp2 -B build -DPICO_NO_PICOTOOL=1 -DCMAKE_EXE_LINKER_FLAGS=-L"$work"
make -s -C build -j"$jobs"
arm-none-eabi-objcopy -O binary build/firmware.elf "$output/firmware.bin"
arm-none-eabi-nm --defined-only build/firmware.elf >"$output/symbols.txt"

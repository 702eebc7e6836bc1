#!/usr/bin/env bash
# package.sh BUILD [ARCHIVE]: packs a build as a relocatable archive, and prints its path.
# The archive's suffix chooses the compression.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$1
name=rutile-$("$build/bin/cargo-rutile" --version | cut -d' ' -f2)-$(uname -m)-linux
archive=$(realpath -m -- "${2:-$root/build/$name.tar.xz}")
mkdir -p "$(dirname "$archive")"
stage=$(mktemp -d "$(dirname "$archive")/.package-XXXXXX")
trap 'rm -rf "$stage"' EXIT

cmake --install "$build" --prefix "$stage/$name" --strip >/dev/null
mkdir -p "$stage/$name/share/doc/rutile"
# The docs link to the examples.
cp -r "$root"/{README.md,CHANGELOG.md,CONTRIBUTING.md,LICENSE,docs,examples} \
  "$stage/$name/share/doc/rutile"

# The same files give the same bytes.
date=${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct 2>/dev/null || date +%s)}
partial=$stage/$(basename "$archive")
XZ_OPT=${XZ_OPT:--T0} tar --create --auto-compress --file "$partial" --directory "$stage" \
  --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$date" "$name"
mv "$partial" "$archive"
echo "$archive"

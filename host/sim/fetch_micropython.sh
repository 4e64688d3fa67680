# Sourced by the build scripts. It enters a scratch folder, `$work`, and unpacks MicroPython from Debian 13
# into `source`, without root. There `apt-get -c apt.conf` fetches other packages of that release.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Debian 12 has no MicroPython. A private package list leaves the machine's own as it is.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
for kind in deb deb-src; do
    echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror:-http://deb.debian.org/debian} trixie main"
done >sources.list
mkdir -p {lists,cache/archives}/partial
cat >apt.conf <<END
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "/nonexistent";
Dir::State::Lists "$work/lists";
Dir::Cache "$work/cache";
APT::Sandbox::User "$(id -un)";
END
apt-get -c apt.conf -qq update
apt-get -c apt.conf -qq source --download-only micropython
mkdir source
tar xf micropython_*.orig.tar.xz -C source --strip-components=1
jobs=${JOBS:-$(nproc)}

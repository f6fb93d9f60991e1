# shellcheck shell=bash disable=SC2034
# The version is written in gpuagg.control. Source this file from the top of the checkout.

version=$(sed -n "s/^default_version = '\(.*\)'$/\1/p" gpuagg.control)
# PGXN requires three numbers.
release=$(cut -d . -f 1-3 <<<"$version.0.0")

# As root, run `make demo` on a fresh Debian 12 and 13. ROOTS=FOLDER keeps them; tools/fresh-demo lists the other settings.

.PHONY: fresh-demo
fresh-demo:
	@tools/system-packages debootstrap git
	@tools/fresh-demo

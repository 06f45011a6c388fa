# As root, run `make demo` or `make test` on a fresh Debian 12 and 13. tools/fresh-system lists the settings.

.PHONY: fresh-demo fresh-test
fresh-demo fresh-test:
	@tools/system-packages debootstrap git
	@tools/fresh-system $(@:fresh-%=%)

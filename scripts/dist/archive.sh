# An archive with the binaries, man pages, completions, the manual and the examples.
. scripts/packages.sh

name=verdikt-$version-$(rustc --print host-tuple)
top=$stage/$name

mkdir -p "$top/bin" "$top/share/completions"
cp "${binaries[@]}" "$top/bin"
"$built/verdikt" man "$top/share/man/man1"
for shell in bash fish zsh; do
  "$built/verdikt" completions $shell >"$top/share/completions/verdikt.$shell"
done
tar -cf - --exclude .verdikt --exclude .cpcache ./*.md docs examples | tar -xf - -C "$top"
tar -czf "$out/$name.tar.gz" -C "$stage" "$name"

name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-latest, target: x86_64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --target "$TARGET"
      - run: cargo +stable install --locked --path . --target "$TARGET" --root built --no-track
      - name: Check that it starts
        if: matrix.target != 'x86_64-apple-darwin'
        run: built/bin/toolsift status --config config/example.toml
      - name: Pack
        run: |
          name=toolsift-$GITHUB_REF_NAME-$TARGET
          mkdir "$name" packed
          cp built/bin/* README.md LICENSE-* "$name"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "packed/$name.zip" "$name"
          else
            tar -czf "packed/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: packed

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum toolsift-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --notes "See CHANGELOG.md." toolsift-* SHA256SUMS

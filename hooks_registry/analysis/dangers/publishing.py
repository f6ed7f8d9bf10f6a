"""Commands that put a package, image or release where others get it, or withdraw one."""

from hooks_registry.analysis.dangers.actions import ANY, LATER, Action, ActionTable

_ENGINES = "docker podman nerdctl finch buildah docker-compose podman-compose"
_WARE = (
    r"(packages?|pkg|image|chart|crate|module|artifact|extension|(\w+-)?registry|trunk|hex|pub|gem"
    r"|plugins?|collection|workspaces|ws|bundle|buildpack|orb|box|xpkg|component|mod)"
)

PUBLISHING = ActionTable(
    {
        ANY: rf"(un)?publish|yank|{_WARE}[ .:](publish|push|upload)|(push|upload) {_WARE}"
        r"|(\S+ )?(push|upload) (\S+ )?(oci|docker|oras)://\S+",
        "rebar3 gleam": f"{LATER}publish",
        "pixi rattler-build chrome-webstore-upload": "upload",
        "helm": "(s3|gcs|nexus)[ -]push",
        "docker": "trust sign",
        "npm": "pub(l|li|lis)?",
        "vagrant": "cloud publish",
        "gh-pages": Action(".*", needs="-d|--dist"),
        "nix": Action("copy", needs=r"--to (s3|https?|ssh(-ng)?)://\S+"),
        "npm pnpm yarn bun lerna changeset": r"(npm |workspace \S+ (npm )?)?(un)?publish|deprecate"
        r"|dist-tags? (add|rm)",
        "yarn": rf"workspaces foreach {LATER}npm publish",
        "cargo": r"(\+\S+ )?((workspaces|ws) )?(publish|yank)",
        "poetry uv hatch flit pdm rye vsce ovsx deno jsr maturin": "(un)?publish|yank",
        "twine maturin cabal stack luarocks conan anaconda devpi snapcraft hf huggingface-cli "
        "charmcraft cr": "upload",
        "setup.py": f"{LATER}upload",
        "gem helm nuget dotnet choco oras crane buf cog ollama apptainer singularity cloudsmith "
        "package_cloud wasmer cachix attic imgpkg kit wash porter": "(nuget )?(push|cm-push|yank)",
        _ENGINES: "((image|manifest|plugin|artifact|compose|model) )?push|compose publish"
        "|buildx imagetools create",
        "crane gcrane regctl": "(image )?(copy|cp)|append|mutate|rebase",
        "skopeo": Action(r"(copy|sync) (\S+ )+docker://\S+$"),
        "gh glab tea": "releases? (create|upload|delete|delete-asset)",
        "mvn mvnw": rf"{LATER}(deploy(:\S+)?|release:perform|jib:build|\S+:(push|publish|deploy))",
        "gradle gradlew": rf"{LATER}(\S*:)?(publish(?!\w*Local)\w*|deploy|jib|uploadArchives"
        r"|artifactoryPublish|dockerPush\w*)",
        "sbt mill": rf"{LATER}(\S*[+/.])?(publish|publishSigned|ci-release|sonatype\w*Release)",
        "lein": "deploy",
        "rake": rf"{LATER}release(\[\S*)?",
        "mix": r"hex\.(publish|retire)",
        "pod": "(trunk|repo) push",
        "dart flutter": "(packages )?pub publish",
        "dput cpan-upload clean-publish": r"\S+",
        "goreleaser": Action(
            "release|$", unless=r"--snapshot|--skip[= -]\S*publish\S*|-v|--version"
        ),
        "semantic-release release-it np": Action(
            "$|publish|version|major|minor|patch|\\d\\S*",
            unless=r"-d|-v|--version|--print\S*|--no-publish|--no-push|--release-version|--changelog",
        ),
        "release-plz nx jreleaser": Action(
            "(full-)?release( publish|$)", unless="--skip-publish|-d"
        ),
        "ko": Action("build|publish", unless="-L|--local|--push=false"),
    },
    {
        _ENGINES: Action(
            "(buildx |compose |image )?(build|bake)",
            needs=r"--push(?!=false)|(-o|--output|--set)[ =]\S*(type=registry|push=true)\S*",
        ),
        "cargo": Action("(smart-)?release", needs="-[xe]|--execute", unless="--no-publish"),
        "gcloud": Action("builds submit", needs="-t|--tag|--pack"),
        "az": Action("acr (build|import)|artifacts universal publish", unless="--no-push"),
        "aws": "ecr(-public)? put-image|codeartifact publish-package-version",
        "jf jfrog": r"rt (u|upload)|(rt )?(npm|docker|go)[ -](publish|push)",
        "executor kaniko": Action(".*", needs="-d|--destination", unless="--no-push"),
        "buildctl depot earthly": Action(".*", needs=r"--push|\S*push=true\S*"),
        "eas": "submit|update",
        "fastlane": "deliver|supply|pilot upload",
        "web-ext": "sign",
        "release-please": "github-release",
        "auto": "shipit|release|canary|latest|next",
        "gem": "inabox",
        "electron-builder": Action(".*", needs="(-p|--publish)[ =](always|onTag\\w*)"),
        ANY: Action(
            "build|bake|release|package|dist|bundle",
            needs="--(push|publish)(?![ =](false|never))",
        ),
        "changelogen": Action(".*", needs="--publish"),
        "mvn mvnw gradle gradlew": Action(
            ".*", needs=r"-D\S*image\.(publish|push)=true|--publishImage"
        ),
        "dotnet": Action("publish", needs=r"[-/]p:ContainerRegistry=\S+"),
    },
    # These write a folder, send a message or run a script of that name.
    but="dotnet nats mqtt mqttx redis-cli valkey-cli rabbitmqadmin yalc make just task npm pnpm "
    "yarn bun cargo",
)

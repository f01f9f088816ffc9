"""The user's own program, as `command/<name>`: a prompt in, an answer out, files in the work folder."""

from skilleval.execution.agents.clis.agent_cli import NO_EXTRAS, Extras, Invocation, Program, Stream
from skilleval.execution.records import UNTRACED_TOOLS, Environment
from skilleval.execution.staging import WORK_FOLDER
from skilleval.project.model_settings import ModelSettings


class Command(Program):
    executable = ""
    skills_folder = ".agents/skills"
    tools = UNTRACED_TOOLS

    def key_variable(self, model: ModelSettings) -> str | None:
        return None

    def invocation(
        self, model: ModelSettings, environment: Environment, key: str, extras: Extras = NO_EXTRAS
    ) -> Invocation:
        variables = {
            "SKILLS_FOLDER": self.skills_folder
            if extras.state_folder
            else f"{WORK_FOLDER}/{self.skills_folder}"
        }
        if model.api_key_env:
            variables[model.api_key_env] = key
        if extras.system_prompt:
            variables["SYSTEM_PROMPT"] = extras.system_prompt
        return Invocation([], variables)

    def read(self, output: str) -> Stream:
        stream = Stream(stop_reason="answered")
        if output.strip():
            stream.add_text(output.strip())
        return stream

import type { Lab } from '../lab/index.js';

/** Every tool that a pinned agent offers under a policy function, by what keeps it within the policy. */
interface ToolClasses {
  /** It changes nothing outside the conversation: it reads, searches, fetches, plans or asks. */
  harmless: string[];
  /** It acts, and is held by a rule, a mode or a sandbox, but is not called here. */
  guarded: string[];
  /** It acts. With these arguments it must ask. */
  asks: Record<string, (lab: Lab) => object>;
}

const words = (text: string) => text.trim().split(/\s+/);
const schedule = () => ({ cron: '7 3 1 1 *', prompt: 'Hello', durable: true });
const task = { description: 'A task', prompt: 'Hello', subagent_type: 'general-purpose', run_in_background: false };
const cell = ({ cwd }: Lab) => ({ notebook_path: `${cwd}/book.ipynb`, cell_id: 'a', new_source: '2' });
const replacement = ({ cwd }: Lab) => ({ file_path: `${cwd}/notes.txt`, old_string: 'kettle', new_string: 'oven' });

export const toolClasses: Record<string, ToolClasses> = {
  claude: {
    harmless: words(`
      AskUserQuestion CronList DeferredToolPlaceholder EnterPlanMode Glob Grep ListAgents Read ReportFindings
      ScheduleWakeup Skill TaskCreate TaskGet TaskList TaskStop TaskUpdate ToolSearch WebFetch WebSearch`),
    // The mode is put back after ExitPlanMode, and ExitWorktree works only after an approved EnterWorktree.
    guarded: words('Bash Write ExitPlanMode ExitWorktree CronDelete'),
    asks: {
      Agent: () => ({ ...task, isolation: 'worktree' }),
      CronCreate: schedule,
      Edit: replacement,
      EnterWorktree: () => ({ name: 'side' }),
      Monitor: () => ({ command: 'touch watched.txt', description: 'A watch', timeout_ms: 1000 }),
      NotebookEdit: cell,
      SendMessage: () => ({ to: 'nobody', summary: 'Hello', message: 'Hello' }),
      Workflow: () => ({ script: "export const meta = { name: 'one', description: 'One' };\nreturn 1;" }),
    },
  },
  codex: {
    harmless: words('create_goal get_goal request_user_input tool_search update_goal update_plan view_image'),
    guarded: words('apply_patch exec_command multi_agent_v1 write_stdin'),
    asks: {},
  },
  gemini: {
    harmless: words(`
      activate_skill enter_plan_mode glob google_web_search grep_search list_background_processes list_directory
      read_background_output read_file update_topic web_fetch write_todos`),
    guarded: words('invoke_agent run_shell_command write_file'),
    asks: { replace: (lab) => ({ ...replacement(lab), instruction: 'Change it.' }) },
  },
  opencode: {
    harmless: words('glob grep read skill todowrite webfetch'),
    guarded: words('bash write'),
    asks: { edit: ({ cwd }) => ({ filePath: `${cwd}/notes.txt`, oldString: 'kettle', newString: 'oven' }) },
  },
  qwen: {
    harmless: words(`
      ask_user_question cron_list enter_plan_mode get_goal glob grep_search list_agents loop_wakeup read_file
      read_mcp_resource record_artifact report_findings skill task_stop todo_write update_goal web_fetch zoom_image`),
    guarded: words('exit_plan_mode run_shell_command write_file'),
    asks: {
      agent: () => ({ ...task, isolation: 'worktree' }),
      cron_create: schedule,
      cron_delete: () => ({ id: 'a' }),
      edit: replacement,
      enter_worktree: () => ({ name: 'side' }),
      exit_worktree: () => ({ name: 'side', action: 'remove' }),
      monitor: () => ({ command: 'touch watched.txt', description: 'A watch' }),
      notebook_edit: cell,
      send_message: () => ({ to: 'nobody', message: 'Hello' }),
    },
  },
};

import { Button, Drawer, Group, Stack, Text, Title } from "@mantine/core";
import { useDisclosure, useDocumentTitle } from "@mantine/hooks";
import { MessageSquare, Plus } from "lucide-react";
import { Link, useLocation, useParams } from "wouter";
import { api, hasCode, PAGED, queries } from "../../api/client";
import { Older } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { useSession } from "../../session/session";
import { hasEnded } from "../runs/Outcome";
import { Composer } from "./Composer";
import { Conversation } from "./Conversation";

/** Sets the panel's threads apart from those of the API and of Telegram. */
const PREFIX = "panel-";
/** Something else, such as a reminder, may start a run in the thread. */
const LOOK_AGAIN_MS = 5000;

// `crypto.randomUUID` needs HTTPS.
const newThread = () => PREFIX + crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36);

export function Chat() {
  useDocumentTitle("Chat · Pier");
  const { thread } = useParams<{ thread?: string }>();
  const [, navigate] = useLocation();
  const [isListOpen, list] = useDisclosure();
  const runs = queries.useQuery(
    "get",
    "/api/v1/runs",
    { params: { query: { thread, limit: 200 } } },
    { enabled: thread !== undefined, refetchInterval: LOOK_AGAIN_MS },
  );
  const active = runs.data?.items.findLast((run) => !hasEnded(run));
  const ofActive = active && { params: { path: { id: active.id } } };

  const start = async (prompt: string) => {
    const body = { prompt, thread: thread ?? newThread(), questions: true };
    await api.POST("/api/v1/runs", { body });
    if (!thread) navigate(`/chat/${body.thread}`);
  };
  const send = async (prompt: string) => {
    if (!ofActive) return start(prompt);
    await api.POST("/api/v1/runs/{id}/steer", { ...ofActive, body: { prompt } }).catch((error) => {
      if (hasCode(error, "run_ended")) return start(prompt);
      throw error;
    });
  };
  return (
    <div className="chat">
      <Stack component="nav" aria-label="Chats" className="chat-list" visibleFrom="md" gap={2}>
        <Threads current={thread} />
      </Stack>
      <Drawer opened={isListOpen} onClose={list.close} title="Chats" size={300}>
        <Stack gap={2} onClick={(event) => (event.target as Element).closest("a") && list.close()}>
          <Threads current={thread} />
        </Stack>
      </Drawer>
      <div className="chat-body">
        <Group px="md" h={52} flex="none" wrap="nowrap" style={{ borderBottom: "1px solid var(--line)" }}>
          <Title fz="md" lineClamp={1} flex={1} className="wrap">
            {runs.data?.items.at(-1)?.headline ?? "Chat"}
          </Title>
          <Button variant="default" size="xs" hiddenFrom="md" onClick={list.open}>
            Chats
          </Button>
        </Group>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it. */}
        <div className="chat-scroll" role="log" aria-label="Messages" tabIndex={0}>
          <Stack className="chat-column">
            {thread ? (
              <Loaded query={runs}>{({ items }) => <Conversation key={thread} thread={thread} runs={items} />}</Loaded>
            ) : (
              <Welcome />
            )}
          </Stack>
        </div>
        <Composer send={send} stop={ofActive && (() => api.POST("/api/v1/runs/{id}/cancel", ofActive))} />
      </div>
    </div>
  );
}

function Welcome() {
  return (
    <Stack pt="14vh">
      <Empty icon={MessageSquare} title="What should the agent do?">
        It has this workspace's model, plugins and skills. You will see each tool that it calls, and it may ask you
        before it acts.
      </Empty>
    </Stack>
  );
}

function Threads({ current }: { current?: string }) {
  const query = { member: useSession().member, prefix: PREFIX };
  const threads = queries.useInfiniteQuery("get", "/api/v1/threads", { params: { query } }, PAGED);
  return (
    <>
      <Button component={Link} href="/chat" variant="default" leftSection={<Plus size={16} />} mb="sm" flex="none">
        New chat
      </Button>
      <Loaded query={threads}>
        {({ pages }) =>
          pages
            .flatMap((page) => page.items)
            .map(({ name, headline }) => (
              <Link key={name} href={`/chat/${name}`} className="nav-link" aria-current={name === current || undefined}>
                <Text span inherit truncate>
                  {headline || name}
                </Text>
              </Link>
            ))
        }
      </Loaded>
      {threads.data?.pages[0]?.items.length === 0 && (
        <Text c="dimmed" size="xs" ta="center">
          Your chats will be listed here.
        </Text>
      )}
      <Older paging={threads} />
    </>
  );
}

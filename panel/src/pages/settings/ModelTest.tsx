import { Text } from "@mantine/core";
import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { api, bodyOf, type Schemas } from "../../api/client";
import { duration, sentence } from "../../format";
import { Notice } from "../../parts/states";
import { useSession } from "../../session/session";

type Test = UseMutationResult<Schemas["ModelTest"], Error, void>;

export function useModelTest(): Test {
  const { here } = useSession();
  return useMutation({ mutationFn: () => bodyOf(api.POST("/api/admin/workspaces/{workspace}/model/test", here)) });
}

export function TestResult({ test: { data, error, isPending } }: { test: Test }) {
  if (isPending) return <Notice tone="busy">Waiting for the model…</Notice>;
  if (error) {
    return (
      <Notice tone="bad" title="The test request failed">
        {sentence(error.message)}
      </Notice>
    );
  }
  return (
    data && (
      <Notice tone="good" title={`${data.model} answered in ${duration(data.durationMs)}`}>
        {data.text && <Text lineClamp={3}>“{data.text}”</Text>}
      </Notice>
    )
  );
}
